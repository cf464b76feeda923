"""CPU milliseconds per call of each selector, beside one of scikit-learn's cross-validated LASSO fits."""

import time
import timeit
import warnings
from functools import partial

import numpy as np
from sklearn.linear_model import LassoCV
from threadpoolctl import threadpool_limits

from rso_problems.paper import FUNCTIONS
from rso_ray.selection import SELECTORS
from rso_ray.selection.regression import expand

SIZES = [(30, 20, 0), (100, 20, 0), (200, 20, 0), (200, 49, 7), (2000, 500, 0)]  # runs, variables, levels


def milliseconds(call, times):
    return f"{1000 * min(timeit.repeat(call, timer=time.process_time, number=1, repeat=times)):,.1f}"


def row(runs, variables, levels):
    """moon10hd of the first 20 variables."""
    rng = np.random.default_rng(0)
    unit, counts = rng.random((runs, variables)), np.full(variables, levels)
    codes, y = np.floor(unit * levels) if levels else unit, np.array([FUNCTIONS["moon10hd"].f(x[:20]) for x in unit])
    calls = [partial(selector, codes, counts, y, rng) for selector in SELECTORS.values()]
    calls.append(partial(LassoCV(cv=10).fit, expand(codes, counts, y)[0].T, y))
    label = f"{runs:,} runs, {variables} " + (f"categories of {levels} levels" if levels else "numbers")
    return [label, *(milliseconds(call, 5 if variables == 20 else 1) for call in calls)]


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # LassoCV does not always converge
    print("| Data |", " | ".join(f"`{name}`" for name in [*SELECTORS, "LassoCV"]), "|\n" + "|---" * 6 + "|")
    with threadpool_limits(1):
        for size in SIZES:
            print("|", " | ".join(row(*size)), "|", flush=True)
