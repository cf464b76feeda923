"""Which neighbourhoods are worked out, so that the search can leave a local optimum or a wrong category."""

from dataclasses import dataclass, replace

import numpy as np

from rso_ray.space import Array, Mask

SQUARED_RADIUS = 0.8 / 6  # two random designs lie 1/6 apart
PROGRESS = 0.003  # the share of the objective's range that counts as a gain
PATIENCE, PATIENCE_PER_VARIABLE = 5, 0.3


@dataclass(frozen=True)
class Basins:
    """Balls around `centres`. Distance counts each variable by its `relevance`, which sums to 1."""

    centres: Array
    relevance: Array

    def contain(self, codes: Array) -> Mask:
        columns = np.flatnonzero(self.relevance)
        inside = np.zeros(len(codes), bool)
        for centre in self.centres[:, columns]:
            inside |= np.minimum((codes[:, columns] - centre) ** 2, 1) @ self.relevance[columns] < SQUARED_RADIUS
        return inside


def worked_out(codes: Array, values: Array, relevance: Array) -> Basins:
    """The best runs' neighbourhoods, down to the first in which the latest runs have still gained something."""
    patience = PATIENCE + PATIENCE_PER_VARIABLE / (relevance**2).sum()
    basins, remaining = Basins(codes[:0], relevance), np.arange(len(values))
    while True:
        centre = codes[remaining[[values[remaining].argmin()]]]
        inside = Basins(centre, relevance).contain(codes[remaining])
        if inside.all() or runs_since_gain(values[remaining[inside]], PROGRESS * np.ptp(values)) < patience:
            return basins
        basins, remaining = replace(basins, centres=np.vstack([basins.centres, centre])), remaining[~inside]


def runs_since_gain(values: Array, tolerance: float) -> int:
    return len(values) - 1 - int(np.argmax(values <= values.min() + tolerance))
