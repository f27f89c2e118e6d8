"""A tiled transpose reads the tile back with no barrier after filling it."""

import numpy as np

FINDING = "data-race"
GROUPS = (3, 2, 1)
GROUP = (16, 16, 1)

rng = np.random.default_rng(101)
src = rng.standard_normal((32, 48)).astype(np.float32)

BUFFERS = {0: src.ravel(), 1: np.full(src.size, -777, np.float32), 2: np.array([48, 32], np.uint32)}
EXPECTED = {1: src.T.ravel()}
TOL = 0
