"""The paper's four ways to choose the variables that the surrogate sees. docs/selectors.md describes them."""

import pkgutil
from functools import partial

import numpy as np

from rso_ray.selection.selection import Selection, Selector
from rso_ray.space import Array, Indices

__all__ = ["SELECTORS", "Selection", "Selector"]

MIN_RUNS = 3  # fewer leave nothing to cross-validate


def _select(
    rule: str, codes: Array, levels: Indices, y: Array, rng: np.random.Generator, **options: float
) -> Selection:
    """Applies a rule to the objective in standard units. The rule is imported only now, since it loads Numba."""
    if len(y) < MIN_RUNS or y.min() == y.max() or (codes == codes[0]).all():
        return Selection(np.zeros(len(levels), bool), np.zeros(len(levels)))
    y = y / np.abs(y).max()  # so that squares neither overflow nor vanish
    return pkgutil.resolve_name(f"{__name__}.{rule}")(codes, levels, (y - y.mean()) / y.std(), rng, **options)


SELECTORS: dict[str, Selector] = {
    "lasso1": partial(_select, "lasso:adaptive"),
    "lasso2": partial(_select, "lasso:quadratic"),
    "lasso3": partial(_select, "hierarchical:select"),
    "rf": partial(_select, "forest:select"),
}
