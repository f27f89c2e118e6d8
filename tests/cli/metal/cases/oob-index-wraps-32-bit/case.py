"""A row offset is multiplied in 32 bits and widened afterwards, so the later rows are read 16
GiB below the buffer."""

import numpy as np

FINDING = "out-of-bounds"
GROUPS = (1, 4, 1)
GROUP = (32, 2, 1)

rng = np.random.default_rng(118)
pitch = 64
first_row = 2**32 // pitch - 4
window = rng.standard_normal((8, pitch)).astype(np.float32)
params = np.array([(first_row * pitch, first_row, pitch)], dtype="<i8,<u4,<u4").view(np.uint8)

BUFFERS = {0: window.ravel(), 1: np.full(8 * 32, -777, np.float32), 2: params}
EXPECTED = {1: window[:, :32].ravel()}
TOL = 0
