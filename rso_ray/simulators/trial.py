"""One design run for inspection, and what is suspicious about the study that it belongs to."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rso_ray.errors import InputError
from rso_ray.evaluator import Failure
from rso_ray.goal import Goal
from rso_ray.simulators.case import SUFFIX
from rso_ray.simulators.simulation import Simulation
from rso_ray.space import Space
from rso_ray.variables import Categorical, Design

_TRIES = 1_000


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
    """Those that change no file and no argument when they alone move away from `x`."""
    templates = list(simulation.templates())

    def has_effect(name: str, values: tuple[object, ...]) -> bool:
        try:
            moved = (simulation.values(x | {name: value}) for value in values if value != x[name])
            return any(t.render(other) != text for other in moved for t, text in zip(templates, texts, strict=True))
        except Failure:
            return True

    with contextlib.suppress(Failure):  # the run itself reports a design that cannot be rendered
        texts = [template.render(simulation.values(x)) for template in templates]
        others = {v.name: tuple(v.choices) if isinstance(v, Categorical) else (v.low, v.high) for v in space.free}
        return [name for name, values in others.items() if not has_effect(name, values)]
    return []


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
