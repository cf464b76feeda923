"""Codes as plain numeric columns."""

import numpy as np

from rso_ray.space import Array, Indices


class Features:
    """A number, centred, or a category's indicators, scaled so that two levels lie 1 apart. `owner` is the variable."""

    def __init__(self, levels: Indices, columns: Indices) -> None:
        widths = np.maximum(levels[columns], 1)
        self.owner = np.repeat(np.arange(len(columns)), widths)
        self._source = columns[self.owner]
        self._is_level = levels[self._source] > 0
        self._level = np.arange(widths.sum()) - (widths.cumsum() - widths)[self.owner]

    def __call__(self, codes: Array) -> Array:
        values = codes[:, self._source]
        return np.where(self._is_level, (values == self._level) * np.sqrt(0.5), values - 0.5)
