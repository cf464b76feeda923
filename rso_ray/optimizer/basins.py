"""Which parts of the space are worked out, so that the search can leave them."""

from dataclasses import dataclass

import numpy as np

from rso_ray.space import Array, Indices, Mask
from rso_ray.tune import T


@dataclass(frozen=True)
class Basins:
    """Balls around `centres`. Distance counts each variable by its `relevance`, which sums to 1."""

    centres: Array
    levels: Indices
    relevance: Array
    radius: float

    def contain(self, codes: Array) -> Mask:
        gaps = np.minimum((codes[:, None] - self.centres) ** 2, 1)
        return (gaps @ self.relevance < self.radius).any(axis=1)


def worked_out(codes: Array, z: Array, levels, relevance: Array, rng) -> Basins:
    radius = rng.choice(T.get("rad", [0.3])) / 6
    tolerance = T.get("tol", 0.003) * np.ptp(z)
    patience = T.get("pat", 5) + T.get("patk", 0.3) / (relevance**2).sum()
    open_rows = np.ones(len(z), bool)
    heads = []
    while open_rows.any():
        head = np.where(open_rows, z, np.inf).argmin()
        members = np.flatnonzero(open_rows & Basins(codes[[head]], levels, relevance, radius).contain(codes))
        since = len(members) - 1 - np.argmax(z[members] <= z[head] + tolerance)
        if since < patience:
            break
        heads.append(head)
        open_rows[members] = False
    return Basins(codes[heads if open_rows.any() else []], levels, relevance, radius)
