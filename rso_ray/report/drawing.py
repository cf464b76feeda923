"""The look that all figures share. They are made without pyplot, so no window or backend is involved."""

import functools
import io
import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl
import numpy as np
from markupsafe import Markup
from matplotlib import figure
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

BLUE, ORANGE, GREEN, RED, GREY, INK = "#1f66a8", "#d98a00", "#1b8a6b", "#c43d2b", "#9aa3ad", "#1c2530"
SERIES = [BLUE, ORANGE, GREEN, RED, "#8a5fb8", "#56b4e9", "#7a5230", "#5c6670", "#d873b0", "#8c9a1e"]
WIDTH = 9.0  # inches
MAX_LABEL = 28
MAX_HEAT_ROWS = 30

_STYLE: Any = {
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 6),
    "grid.color": "#e8ebef",
    "legend.frameon": False,
    "lines.markersize": 4,
    "lines.markeredgewidth": 1,
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "rso",
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], INK),
    **dict.fromkeys(["xtick.color", "ytick.color"], GREY),
}

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def styled(draw: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Draws in the report's style, whatever the user's own settings, and leaves those as they were."""

    @functools.wraps(draw)
    def in_style(*arguments: Arguments.args, **options: Arguments.kwargs) -> Returned:
        with mpl.rc_context(), warnings.catch_warnings():
            mpl.rcdefaults()
            mpl.rcParams.update(_STYLE)
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            return draw(*arguments, **options)

    return in_style


class Figure(figure.Figure):
    """A matplotlib figure that a page or a notebook can show."""

    @styled
    def __html__(self) -> Markup:
        buffer = io.StringIO()
        self.savefig(buffer, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
        return Markup("<svg" + buffer.getvalue().partition("<svg")[2])

    def _repr_html_(self) -> str:
        return self.__html__()


def panels(count: int = 1, height: float = 3.0, columns: int = 3, **options: Any) -> tuple[Figure, list[Axes]]:
    """`count` axes in rows of `columns`, each row `height` inches high."""
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    drawing = Figure(figsize=(WIDTH, height * rows), layout="constrained")
    axes = list(drawing.subplots(rows, columns, squeeze=False, **options).flat)
    for spare in axes[count:]:
        spare.remove()
    return drawing, axes[:count]


def label(name: object) -> str:
    """A user's name, short enough for an axis and never read as a formula."""
    text = " ".join(str(name).split())
    half = MAX_LABEL // 2
    return (text if len(text) <= MAX_LABEL else f"{text[: half - 1]}…{text[-half:]}").replace("$", r"\$")


def legend(drawing: Figure) -> None:
    """One legend above all panels."""
    entries = {
        name: handle for ax in drawing.axes for handle, name in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    if entries:
        drawing.legend(entries.values(), entries, loc="outside upper center", ncols=min(len(entries), 7))


def name_rows(ax: Axes, names: Iterable[object]) -> None:
    """Names the positions 0, 1, ... from the top down."""
    labels = [label(name) for name in names]
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", visible=False)


def count_along(ax: Axes, title: str) -> None:
    ax.set_xlabel(title)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def scale_for(values: ArrayLike) -> str:
    """Logarithmic for positive values that span more than two decades."""
    finite = np.asarray(values, float)
    finite = finite[np.isfinite(finite)]
    return "log" if len(finite) and 0 < finite.min() < finite.max() / 100 else "linear"


def time_unit(seconds: float) -> tuple[str, float]:
    """The largest unit that fits in `seconds`, and its size."""
    return next((unit for unit in (("h", 3600), ("min", 60), ("s", 1)) if seconds >= unit[1]), ("ms", 0.001))


def heat(ax: Axes, shares: ArrayLike, names: Sequence[str], first: int) -> Any:
    """A row for each name and a column for each run, counted from `first`; darker is nearer to 1."""
    extent = (first - 0.5, first + np.shape(shares)[1] - 0.5, len(names) - 0.5, -0.5)
    image = ax.imshow(shares, "Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest", extent=extent)
    ax.hlines(np.arange(len(names) - 1) + 0.5, *extent[:2], color="white", linewidth=1.5)
    name_rows(ax, names)
    ax.grid(visible=False)
    return image
