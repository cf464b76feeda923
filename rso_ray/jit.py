"""Numba's settings for the few hot loops that no library serves."""

import numba

# Sums may be reordered, which lets them vectorise; NaN and infinity keep their meaning.
compiled = numba.njit(cache=True, fastmath={"contract", "reassoc", "arcp", "nsz"}, error_model="numpy")
