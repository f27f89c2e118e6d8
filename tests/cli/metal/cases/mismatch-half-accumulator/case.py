"""A mean that fits a half is summed in a half, and the running total passes 65,504."""

import numpy as np

FINDING = "mismatch"
GROUPS = (1, 1, 1)
GROUP = (32, 1, 1)

rng = np.random.default_rng(125)
table = rng.uniform(500, 1100, (128, 24)).astype(np.float16)

BUFFERS = {0: table.ravel(), 1: np.full(24, -777, np.float16), 2: np.array([24, 128], np.uint16)}
EXPECTED = {1: table.astype(np.float64).mean(axis=0).astype(np.float16)}
TOL = 2e-3
