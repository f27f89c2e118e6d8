"""Only four lanes enter a shuffle ladder, which takes values from the lanes that the branch
switched off."""

import numpy as np

FINDING = "inactive-lane"
GROUPS = (3, 1, 1)
GROUP = (128, 1, 1)

rng = np.random.default_rng(120)
x = rng.integers(-100000, -1, (3, 128)).astype(np.int32)

BUFFERS = {0: x.ravel(), 1: np.full(3, 777, np.int32)}
EXPECTED = {1: x.max(axis=1)}
TOL = 0
