"""The second stage of a reduction reads 32 slots although only three SIMD-groups wrote one."""

import numpy as np

FINDING = "uninitialized-read"
GROUPS = (4, 1, 1)
GROUP = (96, 1, 1)

rng = np.random.default_rng(119)
x = rng.standard_normal((4, 96 * 4)).astype(np.float32)

BUFFERS = {0: x.ravel(), 1: np.full(4, -777, np.float32)}
EXPECTED = {1: np.linalg.norm(x.astype(np.float64), axis=1).astype(np.float32)}
TOL = 1e-5
