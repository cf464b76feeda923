"""What a selector is given and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from rso_ray.space import Array, Indices, Mask


@dataclass(frozen=True)
class Selection:
    """One entry per free variable. `scores` rank the variables, highest first; `selected` may be empty."""

    selected: Mask
    scores: Array
    converged: bool = True


Selector: TypeAlias = Callable[[Array, Indices, Array, np.random.Generator], Selection]
"""(codes, levels, y, rng): the designs as `Space` encodes them, `Space.levels`, and the objective's values."""
