"""A flag that should drop the finest level from two sums is honoured in only one of them."""

import numpy as np

FINDING = "mismatch"
GROUPS = (2, 1, 1)
GROUP = (32, 1, 1)

rng = np.random.default_rng(205)
terms = rng.integers(1, 100000, (64, 4, 2)).astype(np.int32)
options = np.array([4, 0, 0, 0, 1, 0, 0, 0], np.uint8)  # uint levels, bool skip_finest, padding

BUFFERS = {0: terms.ravel(), 1: np.full(128, -777, np.int32), 2: options}
EXPECTED = {1: terms[:, 1:].sum(axis=1, dtype=np.int32).ravel()}
TOL = 0
