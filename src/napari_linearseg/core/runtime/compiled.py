"""How this package compiles loops. They check no bounds, so callers pad and validate."""

import numpy as np
from numba import njit

compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
# Unsigned indices spare the test for negative ones, which would stop vectorisation.
unsigned = np.uintp
