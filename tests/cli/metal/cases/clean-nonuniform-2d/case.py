"""A 37x19 grid of threads in 16x8 threadgroups needs no bounds test, and the smaller edge
threadgroups still pass their barrier."""

import numpy as np

FINDING = None
THREADS = (37, 19, 1)
GROUP = (16, 8, 1)

rng = np.random.default_rng(308)
src = rng.standard_normal((19, 37)).astype(np.float32)
tiles = [[src[y : y + 8, x : x + 16] for x in range(0, 37, 16)] for y in range(0, 19, 8)]
dst = np.block([[tile[::-1, ::-1] for tile in row] for row in tiles])
extents = np.array([tile.shape[::-1] for row in tiles for tile in row], np.uint32)

BUFFERS = {0: src.ravel(), 1: np.full(src.size, -777, np.float32), 2: np.full(18, 777, np.uint32)}
EXPECTED = {1: dst.ravel(), 2: extents.ravel()}
TOL = 0
