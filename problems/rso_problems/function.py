"""A cheap test function with a known answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from rso_ray.space import Array, Space
from rso_ray.variables import Real, Value


@dataclass(frozen=True)
class Function:
    """Call it on a design. `f` takes the design's values in the space's order; only `active` variables affect it."""

    space: Space
    f: Callable[[Array], float]
    minimum: float
    active: tuple[str, ...]
    description: str

    def __call__(self, x: Mapping[str, Value]) -> float:
        return float(self.f(np.array([x[name] for name in self.space.names])))


def box(dimension: int, low: float = 0.0, high: float = 1.0) -> Space:
    """The real variables x1, x2, ..., all with the same bounds."""
    return Space(Real(name, low, high) for name in numbered(*range(1, dimension + 1)))


def numbered(*positions: int) -> tuple[str, ...]:
    """The names that `box` gives to these variables, counting from 1."""
    return tuple(f"x{position}" for position in positions)
