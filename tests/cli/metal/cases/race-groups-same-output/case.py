"""Several threadgroups add their share of a column sum to the same device address without
atomics."""

import numpy as np

FINDING = "data-race"
GROUPS = (2, 4, 1)
GROUP = (32, 1, 1)

rng = np.random.default_rng(109)
# Small whole numbers, so that the order of the additions cannot change the result.
table = rng.integers(-50, 51, (40, 64)).astype(np.float32)

BUFFERS = {0: table.ravel(), 1: np.zeros(64, np.float32), 2: np.array([64, 10], np.uint32)}
EXPECTED = {1: table.sum(axis=0)}
TOL = 0
