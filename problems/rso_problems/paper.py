"""The eight test functions of Rehbach, Gentile and Bartz-Beielstein (GECCO 2020).

They come from the Virtual Library of Simulation Experiments (Surjanovic and Bingham, https://www.sfu.ca/~ssurjano).
"""

import json
import math
from functools import partial
from importlib.resources import files

import numpy as np

from rso_problems.function import Function, box, numbered
from rso_ray.space import Array

_DATA = json.loads(files("rso_problems").joinpath("paper.json").read_text(encoding="utf-8"))
_MOON, _OAKLEY = ({k: np.array(v) for k, v in _DATA[name]["coefficients"].items()} for name in ("moon10hd", "oakoh04"))

# The four large terms of Moon's function: x1·x18, x1·x19, x19² and x7·x12.
_MOON_LARGE = np.zeros((20, 20))
_MOON_LARGE[[0, 0, 18, 6], [17, 18, 18, 11]] = 1
_MOON_LARGE *= _MOON["quadratic"]


def _decreasing(x: Array) -> float:
    return float(0.2 * x[:8] @ 0.5 ** np.arange(8))


def _sines(x: Array) -> float:
    return math.sin(x[0]) + math.sin(5 * x[1])


def _moon_large(x: Array) -> float:
    return float(x @ _MOON_LARGE @ x)


def _moon(weight: int, x: Array) -> float:
    return _MOON["linear"] @ x + x @ _MOON["quadratic"] @ x + (weight - 1) * _moon_large(x)


def _oakley(x: Array) -> float:
    return _OAKLEY["a1"] @ x + _OAKLEY["a2"] @ np.sin(x) + _OAKLEY["a3"] @ np.cos(x) + x @ _OAKLEY["M"] @ x


def _morris(x: Array) -> float:
    return (math.sqrt(12) - 6 * math.sqrt(0.1)) * (x[0] + x[1]) + 12 * math.sqrt(0.1) * x[0] * x[1]


_TWENTY = box(20)
_FIFTEEN = box(15, -3, 3)  # the inputs are defined as standard normal, and the paper names no bounds

FUNCTIONS = {
    "linketal06dec": Function(
        box(10), _decreasing, 0.0, numbered(*range(1, 9)), "Linkletter et al. (2006): linear, with halving weights"
    ),
    "linketal06sin": Function(box(10), _sines, -1.0, numbered(1, 2), "Linkletter et al. (2006): two sine waves"),
    "moon10hd": Function(
        _TWENTY, partial(_moon, 1), -68.403712575, _TWENTY.names, "Moon (2010): quadratic, with four large terms"
    ),
    "moon10hdc1": Function(
        _TWENTY, _moon_large, -19.71, numbered(1, 7, 12, 18, 19), "Moon (2010): only the four large terms"
    ),
    "moon10hdc2": Function(
        _TWENTY, partial(_moon, 2), -88.113712575, _TWENTY.names, "Moon (2010): the four large terms doubled"
    ),
    "moon10hdc3": Function(
        _TWENTY, partial(_moon, 3), -107.823712575, _TWENTY.names, "Moon (2010): the four large terms tripled"
    ),
    "oakoh04": Function(  # its minimum is the best known, not a proven one
        _FIFTEEN, _oakley, -176.438928324, _FIFTEEN.names, "Oakley and O'Hagan (2004): quadratic plus waves"
    ),
    "morretal06": Function(box(30), _morris, 0.0, numbered(1, 2), "Morris et al. (2006): two interacting variables"),
}
