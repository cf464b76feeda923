"""Optimize expensive simulations with many variables, in few runs."""

from rso_ray.errors import InputError, RsoError, SpaceExhausted
from rso_ray.space import Space
from rso_ray.variables import Categorical, Integer, Real

__all__ = ["Categorical", "InputError", "Integer", "Real", "RsoError", "Space", "SpaceExhausted"]
