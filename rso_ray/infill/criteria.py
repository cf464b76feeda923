"""What a normal prediction is worth. All in log form, which still ranks candidates where the value underflows."""

import numpy as np
from scipy.special import erfcx, logsumexp

from rso_ray.space import Array


def log_improvement(mean: Array, sd: Array, best: Array | float) -> Array:
    """ln E[max(best − Y, 0)] = ln sd + ln(φ(z) + z·Φ(z)), where z = (best − mean) / sd."""
    z = (best - mean) / sd
    depth = np.abs(z)
    # At −|z|, φ(z) factors out. Far out the remainder cancels to nothing, and its asymptote 1/z² takes over.
    remainder = np.where(depth < 1e3, 1 - np.sqrt(np.pi / 2) * depth * erfcx(depth / np.sqrt(2)), (depth + 1e-9) ** -2)
    tail = np.log(remainder / np.sqrt(2 * np.pi)) - z * z / 2
    return np.log(sd) + np.where(z > 0, np.log(depth + np.exp(np.maximum(tail, -700))), tail)


def log_volume_improvement(means: Array, sds: Array, lower: Array, upper: Array) -> Array:
    """ln of the volume that a candidate is expected to dominate in the open boxes from `lower` to `upper`.

    `means` and `sds` have a row per objective. With one objective, this is the expected improvement.
    """
    if len(means) == 1:
        return log_improvement(means[0], sds[0], upper[0, 0])
    volume = np.zeros((means.shape[1], len(lower)))
    for mean, sd, low, high in zip(means, sds, lower.T, upper.T, strict=True):
        edges, position = np.unique(np.append(low, high), return_inverse=True)
        reach = np.full((len(mean), len(edges)), -np.inf)
        reach[:, edges > -np.inf] = log_improvement(mean[:, None], sd[:, None], edges[edges > -np.inf])
        below, above = np.split(reach[:, position], 2, axis=1)
        volume += above + np.log(np.maximum(-np.expm1(below - above), 1e-300))
    return logsumexp(volume, axis=1)
