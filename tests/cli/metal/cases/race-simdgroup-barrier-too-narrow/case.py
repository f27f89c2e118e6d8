"""A simdgroup_barrier guards a neighbour exchange that crosses SIMD-groups at every 32nd thread."""

import numpy as np

FINDING = "data-race"
GROUPS = (2, 1, 1)
GROUP = (128, 1, 1)

rng = np.random.default_rng(106)
cells = rng.integers(-20, 21, (2, 128))
after = (
    cells
    + 3 * np.roll(cells, 1, axis=1)
    + 3 * np.roll(cells, 2, axis=1)
    + np.roll(cells, 3, axis=1)
)

BUFFERS = {0: cells.astype(np.float16).ravel(), 1: np.array([3], np.uint32)}
EXPECTED = {0: after.astype(np.float16).ravel()}
TOL = 0
