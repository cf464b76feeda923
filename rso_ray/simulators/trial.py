"""One design run for inspection, and what is suspicious about the study that it belongs to."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from rso_ray.errors import InputError
from rso_ray.evaluator import Failure
from rso_ray.goal import Goal
from rso_ray.simulators.case import SUFFIX
from rso_ray.simulators.simulation import Simulation
from rso_ray.space import Space
from rso_ray.variables import Categorical, Design, Variable

_TRIES = 1_000
_MAX_GROUPS = 200


def middle_design(goal: Goal) -> Design:
    """The middle of every range, or else the first of some random designs that keeps the rules."""
    space = goal.space
    codes = np.vstack(
        [space.spread(np.full((1, len(space.free)), 0.5)), space.sample(_TRIES, np.random.default_rng(0))]
    )
    if not (allowed := goal.rule_excess(codes) <= 0).any():
        raise InputError(f"constraints: none of {_TRIES:,} random designs keeps them; give one that does as baseline")
    return space.decode(codes[allowed.argmax()])


def unused_variables(simulation: Simulation, space: Space, x: Design) -> list[str]:
    """Those that change no file and no argument when they move away from `x`.

    Each moves alone. In a large study, where that would take quadratic time, a few neighbours move together.
    """
    templates = list(simulation.templates())

    def has_effect(group: Sequence[Variable]) -> bool:
        options = {v.name: v.choices if isinstance(v, Categorical) else (v.low, v.high) for v in group}
        for turn in range(max(map(len, options.values()))):
            # Neighbours take different values, so that their difference moves too.
            moved = {name: each[(turn + shift) % len(each)] for shift, (name, each) in enumerate(options.items())}
            values = simulation.values(x | moved)
            try:
                if any(template.render(values) != text for template, text in zip(templates, texts, strict=True)):
                    return True
            except Failure:
                return True
        return False

    try:
        texts = [template.render(simulation.values(x)) for template in templates]
    except Failure:  # the run itself reports a design that cannot be rendered
        return []
    size = len(space.free) // _MAX_GROUPS + 1
    groups = (space.free[start : start + size] for start in range(0, len(space.free), size))
    return [variable.name for group in groups if not has_effect(group) for variable in group]


def rendered_lines(simulation: Simulation, folder: Path) -> dict[str, list[str]]:
    """For each template, the lines that it produced and does not itself contain."""
    lines = {}
    for name, template in simulation.inputs.templates.items():
        with contextlib.suppress(FileNotFoundError):
            fixed = {line.strip() for line in template.source.splitlines()}
            written = (folder / name).read_text(errors="replace").splitlines()
            lines[name] = [line for line in written if line.strip() and line.strip() not in fixed]
    return lines


def rewritten_inputs(simulation: Simulation, folder: Path) -> Iterator[str]:
    """Files of the case that the solver wrote over: old results, most likely."""
    for name, (_, modified) in simulation.inputs.stamps.items():
        if not name.endswith(SUFFIX) and (folder / name).is_file() and (folder / name).stat().st_mtime_ns != modified:
            yield name
