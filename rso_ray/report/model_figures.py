"""Figures of what the models say. Each is None if the study has nothing to show in it."""

import numpy as np
from matplotlib.ticker import PercentFormatter

from rso_ray.explain.shares import THRESHOLD
from rso_ray.report import drawing
from rso_ray.report.drawing import BLUE, GREEN, GREY, INK, ORANGE, Figure, label, panels
from rso_ray.result import Result
from rso_ray.variables import Categorical, Integer

MAX_BARS = 20
MAX_CURVES = 9
MAX_NAMED_LEVELS = 12
VERDICTS = {"matters": BLUE, "undecided": ORANGE, "negligible": GREY}


def importance(result: Result) -> Figure | None:
    explanation = result.explanation
    if not explanation.models:
        return None
    figure, axes = panels(len(explanation.models), 1.2 + 0.22 * min(len(result.space.free), MAX_BARS), 2)
    for ax, output in zip(axes, explanation.models, strict=True):
        shares = [share for share in explanation.shares(output) if share.verdict != "fixed"][:MAX_BARS]
        for verdict, colour in VERDICTS.items():
            if rows := [row for row, share in enumerate(shares) if share.verdict == verdict]:
                low, middle, high = np.array([(share.low, share.share, share.high) for share in shares])[rows].T
                ax.barh(rows, middle, 0.7, color=colour, alpha=0.35)
                ax.hlines(rows, low, high, colour)
                ax.plot(middle, rows, "o", color=colour, label=verdict, clip_on=False)
        ax.axvline(THRESHOLD, color=INK, linewidth=0.7, linestyle=":")
        drawing.name_rows(ax, [share.variable for share in shares])
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        ax.set(xlabel=f"share of the variation in {label(output)}", xlim=(0, None))
    drawing.legend(figure)
    return figure


def effects(result: Result) -> Figure | None:
    nearby, names = result.explanation.nearby, result.explanation.leading()[:MAX_CURVES]
    if not nearby or not names:
        return None
    figure, axes = panels(len(names), 2.6 if len(names) <= 3 else 2.2, 2 if len(names) == 4 else 3, sharey=True)
    variables = {variable.name: variable for variable in result.space}
    for ax, name in zip(axes, names, strict=True):
        curve, variable, value = nearby.curves[name], variables[name], nearby.run.x[name]
        if isinstance(variable, Categorical):
            places = range(len(curve.values))
            ax.vlines(places, curve.low, curve.high, BLUE, alpha=0.25, linewidth=6)
            ax.plot(places, curve.median, "o", color=BLUE)
            named = places[:: -(len(places) // -MAX_NAMED_LEVELS)]
            labels = [label(curve.values[place]) for place in named]
            crowded = len("  ".join(labels)) > 30
            ax.set_xticks(named, labels, rotation=40 * crowded, ha="right" if crowded else "center")
            ax.set_xlim(-0.5, len(places) - 0.5)
            value = curve.values.index(value)
        else:
            ax.fill_between(curve.values, curve.low, curve.high, color=BLUE, alpha=0.2, lw=0, label="90% interval")
            ax.plot(curve.values, curve.median, color=BLUE, label="predicted")
            if curve.allowed:
                ax.axvspan(curve.allowed[0], curve.allowed[-1], color=GREEN, alpha=0.15, lw=0, label="room to move")
            ax.set_xscale("log" if variable.log else "linear")
            if isinstance(variable, Integer) and not variable.log:
                drawing.count_along(ax, label(name))
        ax.plot(value, nearby.run.y, "o", color=ORANGE, markersize=7, label=f"design {nearby.run.id}")
        ax.set_xlabel(label(name))
    figure.supylabel(f"predicted {label(result.goal.objectives[0])}", fontsize="medium")
    drawing.legend(figure)
    return figure


def fit(result: Result) -> Figure | None:
    models = result.explanation.models
    if not models:
        return None
    figure, axes = panels(len(models), 3.2)
    for ax, (output, model) in zip(axes, models.items(), strict=True):
        ax.plot(model.observed, model.left_out, "o", color=BLUE, alpha=0.5, markeredgewidth=0)
        ax.plot(*[[model.observed.min(), model.observed.max()]] * 2, color=INK, linewidth=0.7)
        ax.set(xlabel="observed", ylabel="predicted without that run", title=f"{label(output)}: R² = {model.r2:z.2f}")
        ax.set_box_aspect(1)
    return figure
