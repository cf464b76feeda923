"""Trade-offs between objectives. `costs` has a row per design and a column per objective; less is better."""

import moocore
import numpy as np

from rso_ray.space import Array, Mask


def front(costs: Array) -> Mask:
    """The rows that no other row beats in every objective; of equal rows, the first."""
    if costs.shape[1] == 1 or not len(costs):
        return np.arange(len(costs)) == (costs.argmin() if len(costs) else 0)
    return moocore.is_nondominated(costs)


def hypervolume(costs: Array, reference: Array) -> float:
    """The volume between the front and `reference`."""
    return float(moocore.hypervolume(costs, ref=reference)) if len(costs) else 0.0


def reference_point(costs: Array) -> Array:
    """The worst cost in each objective, plus a tenth of its range so that the front's ends count."""
    span = np.ptp(costs, axis=0)
    return costs.max(axis=0) + 0.1 * np.where(span > 0, span, 1.0)


def open_boxes(costs: Array, reference: Array) -> tuple[Array, Array]:
    """Lower and upper corners of disjoint boxes that cover what no row dominates, up to `reference`."""
    lower, upper = np.full((1, len(reference)), -np.inf), reference[None].astype(float)
    points = costs[front(costs)]
    for point in points[np.argsort(points[:, 0])]:
        cut = (point < upper).all(axis=1)
        pieces = [(lower[~cut], upper[~cut])]
        low, high = lower[cut], upper[cut]
        for axis, value in enumerate(point):  # slice off what beats the point in this objective
            beats = low[:, axis] < value
            pieces.append((low[beats], np.where(np.arange(len(point)) == axis, value, high[beats])))
            low[:, axis] = np.maximum(low[:, axis], value)
        lower, upper = map(np.concatenate, zip(*pieces, strict=True))
    return lower, upper
