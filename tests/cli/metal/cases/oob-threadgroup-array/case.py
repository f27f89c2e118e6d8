"""A threadgroup array sized for 64 threads is indexed by 96, and the overrun is short enough to
hide in the array next to it."""

import numpy as np

FINDING = "out-of-bounds"
GROUPS = (2, 1, 1)
GROUP = (96, 1, 1)

rng = np.random.default_rng(115)
x = rng.integers(-64, 65, (2, 96)).astype(np.float32)
taps = np.array([0.5, -1, 2, 0.25], np.float32)
y = sum(taps[k] * np.roll(x, -k, axis=1) for k in range(4))

BUFFERS = {0: x.ravel(), 1: taps, 2: np.full(x.size, -777, np.float32)}
EXPECTED = {2: y.astype(np.float32).ravel()}
TOL = 0
