"""A denominator adds a whole unit before its shift where the reference adds half of one, an
error below one part in a million."""

import numpy as np

FINDING = "mismatch"
GROUPS = (1, 1, 1)
GROUP = (32, 1, 1)

rng = np.random.default_rng(204)
magnitude = rng.integers(0, 65536, (32, 40)).astype(np.uint16)
v = magnitude.astype(np.int64)

BUFFERS = {
    0: magnitude.ravel(),
    1: np.full(32, 777, np.uint64),
    2: np.array([40], np.uint32),
    3: np.array([8], np.uint32),
}
EXPECTED = {1: ((v * v + 128) // 256 * v).sum(axis=1).astype(np.uint64)}
TOL = 0
