"""A plane of 16-bit samples is loaded as 32-bit words, and the planes behind it keep the loads
inside the buffer."""

import numpy as np

FINDING = "mismatch"
GROUPS = (2, 1, 1)
GROUP = (8, 8, 1)

rng = np.random.default_rng(202)
planes = rng.integers(-3000, 3000, (4, 16, 32)).astype(np.int16)
coarse = planes[0].reshape(8, 2, 16, 2).sum(axis=(1, 3), dtype=np.int32)

BUFFERS = {0: planes.ravel(), 1: np.full(128, -77777, np.int32), 2: np.array([32], np.uint32)}
EXPECTED = {1: coarse.ravel()}
TOL = 0
