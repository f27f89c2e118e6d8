"""A product that must be exact is taken in float, which loses its low bits above 2**24."""

import numpy as np

FINDING = "mismatch"
GROUPS = (2, 1, 1)
GROUP = (64, 1, 1)

rng = np.random.default_rng(206)
area = rng.integers(2**26, 2**30, 128).astype(np.uint32)
energy = rng.integers(0, 2**20, 128).astype(np.uint32)
weight = 41213

BUFFERS = {0: area, 1: energy, 2: np.array([weight], np.uint32)}
EXPECTED = {1: (energy + area.astype(np.int64) * weight // 65536).astype(np.uint32)}
TOL = 0
