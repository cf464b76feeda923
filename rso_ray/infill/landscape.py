"""What an infill search is given."""

from collections.abc import Callable
from dataclasses import dataclass

from rso_ray.space import Array, Space


@dataclass(frozen=True)
class Landscape:
    """`score` rates rows of codes of `space`. `seeds` are good codes, and `relevance` sums to 1.

    It is `confined` if rules forbid a part of the space.
    """

    space: Space
    score: Callable[[Array], Array]
    seeds: Array
    relevance: Array
    confined: bool = False
