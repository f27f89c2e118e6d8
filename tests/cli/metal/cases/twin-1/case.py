"""The kernel spaces its partial totals at double the host's stride, so the later ones fall
outside the buffer."""

import numpy as np

FINDING = "out-of-bounds"
GROUPS = (6, 1, 1)
GROUP = (32, 1, 1)

rng = np.random.default_rng(201)
pixels = rng.integers(0, 65536, (6, 32, 3)).astype(np.uint16)

BUFFERS = {0: pixels.ravel(), 1: np.full(18, 0xDEADBEEF, np.uint32)}
EXPECTED = {1: pixels.sum(axis=1, dtype=np.uint32).ravel()}
TOL = 0
