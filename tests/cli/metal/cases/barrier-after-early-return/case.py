"""Spare threads of the last threadgroup return before a barrier that the rest of it waits at."""

import numpy as np

FINDING = "barrier-divergence"
GROUPS = (3, 1, 1)
GROUP = (64, 1, 1)

rng = np.random.default_rng(111)
samples = rng.integers(-5000, 5000, 150).astype(np.int32)
deltas = samples - np.roll(samples, 1)
deltas[::64] = samples[::64]

BUFFERS = {0: samples, 1: np.full(150, -77777, np.int32), 2: np.array([150], np.uint32)}
EXPECTED = {1: deltas}
TOL = 0
