"""Threads work in pairs of columns, so with an odd width the last column of the output is never
written."""

import numpy as np

FINDING = "mismatch"
GROUPS = (1, 3, 1)
GROUP = (32, 2, 1)

rng = np.random.default_rng(126)
src = rng.integers(-200, 201, (6, 45)).astype(np.float16)
dst = src.copy()
dst[:, 0:44:2] = src[:, 0:44:2] + src[:, 1:44:2]
dst[:, 1:44:2] = src[:, 0:44:2] - src[:, 1:44:2]

BUFFERS = {0: src.ravel(), 1: np.full(src.size, -777, np.float16), 2: np.array([45], np.uint32)}
EXPECTED = {1: dst.ravel()}
TOL = 0
