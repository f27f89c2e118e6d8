"""Rows 34 floats apart are read through a float4 pointer, which is off its 16-byte alignment on
every other row."""

import numpy as np

FINDING = "misaligned"
GROUPS = (1, 2, 1)
GROUP = (8, 4, 1)

rng = np.random.default_rng(123)
src = rng.random((8, 34)).astype(np.float32)

BUFFERS = {0: src.ravel(), 1: np.full(8 * 32, -777, np.float32), 2: np.array([34], np.uint32)}
EXPECTED = {1: src[:, :32].reshape(8, 8, 4)[:, :, [2, 1, 0, 3]].ravel()}
TOL = 0
