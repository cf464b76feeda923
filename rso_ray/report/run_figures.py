"""Figures of a study's runs, which need no model. Each is None if the study has nothing to show in it."""

from collections import Counter
from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from rso_ray.expressions import Inequality
from rso_ray.journal import Run
from rso_ray.journal.records import Started
from rso_ray.report import drawing
from rso_ray.report.drawing import BLUE, GREY, INK, ORANGE, RED, Figure, label, panels
from rso_ray.result import Result

MAX_LIMITS = 9
MAX_NAMED_WORKERS = 32


def convergence(result: Result) -> Figure | None:
    if not any(run.ok for run in result.runs):
        return None
    goal, runs = result.goal, sorted(result.runs, key=lambda run: run.id)
    figure, axes = panels(len(goal.objectives), 3.2, 2)
    for ax, name, sign in zip(axes, goal.objectives, goal.signs, strict=True):
        _dots(ax, result, lambda run: run.id, _output(name))
        costs = [sign * run.outputs[name] if run.feasible else np.nan for run in runs]
        if result.best:
            ids = [run.id for run in runs]
            ax.step(ids, sign * np.fmin.accumulate(costs), where="post", color=INK, label="best so far")
        if failed := [run.id for run in runs if not run.ok]:
            ax.plot(failed, [0.02] * len(failed), "x", color=RED, transform=ax.get_xaxis_transform(), label="failed")
        ax.set_yscale(drawing.scale_for([run.outputs[name] for run in runs if run.ok]))
        ax.set_ylabel(f"{label(name)} ({'less' if sign > 0 else 'more'} is better)")
        drawing.count_along(ax, "design")
    drawing.legend(figure)
    return figure


def selection(result: Result) -> Figure | None:
    chosen = {run.id: set(run.proposal.selected) for run in result.runs if run.proposal and run.proposal.selected}
    counts = Counter(name for names in chosen.values() for name in names)
    if all(len(names) == len(result.space.free) for names in chosen.values()):
        return None
    names = sorted((v.name for v in result.space.free), key=lambda name: -counts[name])[: drawing.MAX_HEAT_ROWS]
    ids = range(min(chosen), max(chosen) + 1)
    figure, (ax,) = panels(height=0.8 + 0.19 * len(names))
    drawing.heat(ax, [[0.8 * (name in chosen.get(id, ())) for id in ids] for name in names], names, ids[0])
    drawing.count_along(ax, "design")
    return figure


def constraints(result: Result) -> Figure | None:
    limits = result.goal.limits[:MAX_LIMITS]
    if not limits or not any(run.ok for run in result.runs):
        return None
    objective = result.goal.objectives[0]
    figure, axes = panels(len(limits), sharey=True)
    for ax, limit in zip(axes, limits, strict=True):
        _dots(ax, result, _margin(limit), _output(objective))
        ax.axvline(0, color=RED, linewidth=1)
        ax.set(title=label(limit.text), xlabel="margin (below 0 is broken)", ylabel=label(objective))
        ax.set_yscale(drawing.scale_for([run.y for run in result.runs]))
    drawing.legend(figure)
    return figure


def pareto(result: Result) -> Figure | None:
    pairs = list(combinations(result.goal.objectives, 2))
    if not pairs or not result.pareto:
        return None
    figure, axes = panels(len(pairs), 4.0 if len(pairs) == 1 else 3.0)
    for ax, (first, second) in zip(axes, pairs, strict=True):
        _dots(ax, result, _output(first), _output(second))
        ax.set(xlabel=label(first), ylabel=label(second))
    drawing.legend(figure)
    return figure


def timeline(result: Result) -> Figure | None:
    """Pauses between a stop and a resume are cut out."""
    attempts = sorted(result.attempts, key=lambda attempt: attempt.start)
    if not attempts:
        return None
    workers = sorted({(attempt.node, attempt.worker) for attempt in attempts})
    rows = {worker: row for row, worker in enumerate(workers, 1)}
    clock, last = _clock(result), result.ledger.records[-1].time
    bars: dict[str, list[tuple[float, float, int]]] = {"optimizer": [], "solved": [], "failed": [], "unfinished": []}
    for run in result.ledger.designs:
        if (p := run.proposal) and (thought := p.selection_s + p.fit_s + p.infill_s):
            bars["optimizer"].append((p.time - thought, p.time, 0))
    for attempt in attempts:
        kind = "unfinished" if attempt.end is None else "solved" if attempt.status == "ok" else "failed"
        end = attempt.end or (last if attempt.status == "running" else attempt.start)
        bars[kind].append((attempt.start, end, rows[attempt.node, attempt.worker]))
    unit, seconds = drawing.time_unit(clock(last) / 3)
    figure, (ax,) = panels(height=1.3 + 0.25 * min(len(workers), MAX_NAMED_WORKERS))
    for (kind, spans), colour in zip(bars.items(), (ORANGE, BLUE, RED, GREY), strict=True):
        boxes = [
            [(clock(t) / seconds, row + up) for t, up in ((start, -0.35), (start, 0.35), (end, 0.35), (end, -0.35))]
            for start, end, row in spans
        ]
        if boxes:
            ax.add_collection(PolyCollection(boxes, color=colour, linewidth=0.3, alpha=0.8, label=kind))
    nodes = len({node for node, _ in workers})
    drawing.name_rows(ax, ["optimizer", *(f"{node if nodes > 1 else 'worker'} {number}" for node, number in workers)])
    ax.set_yticks(ax.get_yticks()[:: -(len(workers) // -MAX_NAMED_WORKERS)])
    ax.autoscale(axis="x")
    ax.set_xlabel(f"time ({unit})")
    drawing.legend(figure)
    return figure


def _clock(result: Result) -> Callable[[float], float]:
    """From Unix time to the seconds for which the study had been running."""
    records = result.ledger.records
    times = np.maximum.accumulate([record.time for record in records])
    elapsed = np.cumsum(np.diff(times, prepend=times[0]) * [not isinstance(record, Started) for record in records])
    return lambda time: float(np.interp(time, times, elapsed))


def _output(name: str) -> Callable[[Run], float]:
    return lambda run: run.outputs[name]


def _margin(limit: Inequality) -> Callable[[Run], float]:
    return lambda run: -limit.excess({**run.outputs, **run.x})


def _dots(ax: Axes, result: Result, across: Callable[[Run], float], up: Callable[[Run], float]) -> None:
    """Every run that succeeded, with the answer and the baseline picked out."""
    solved = [run for run in result.runs if run.ok]
    several = len(result.goal.objectives) > 1
    groups: dict[str, tuple[list[Run], dict[str, Any]]] = {
        "not feasible": ([run for run in solved if not run.feasible], {"color": GREY, "markerfacecolor": "none"}),
        "run": ([run for run in solved if run.feasible], {"color": BLUE, "alpha": 0.5, "markeredgewidth": 0}),
        "baseline": (
            [run for run in [result.baseline] if run and run.ok],
            {"color": INK, "ms": 9, "markerfacecolor": "none", "mew": 2},
        ),
        "Pareto set" if several else "best": (result.pareto, {"color": ORANGE, "ms": 5 if several else 8, "zorder": 3}),
    }
    for name, (runs, style) in groups.items():
        if runs:
            ax.plot([*map(across, runs)], [*map(up, runs)], "o", label=name, **style)
