"""Numba, set up once for the selectors' inner loops."""

from numba import njit

# Sums may be reordered, so that they vectorize; infinities keep their meaning.
compiled = njit(cache=True, fastmath={"reassoc", "contract", "arcp", "nsz"}, error_model="numpy")
