"""A halving reduction has no barrier between its steps, so a step reads what the one before is
still writing."""

import numpy as np

FINDING = "data-race"
GROUPS = (6, 1, 1)
GROUP = (128, 1, 1)

rng = np.random.default_rng(102)
x = rng.standard_normal((6, 128)).astype(np.float32)

BUFFERS = {0: x.ravel(), 1: np.full(6, -777, np.float32)}
EXPECTED = {1: x.min(axis=1)}
TOL = 0
