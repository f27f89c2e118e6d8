"""The tail of a dot product zeroes the vector's element but still loads the matrix's, past the
end on the last row."""

import numpy as np

FINDING = "out-of-bounds"
GROUPS = (5, 1, 1)
GROUP = (32, 1, 1)

rng = np.random.default_rng(113)
table = rng.standard_normal((5, 75)).astype(np.float16)
x = rng.standard_normal(75).astype(np.float32)

BUFFERS = {0: table.ravel(), 1: x, 2: np.full(5, -777, np.float32), 3: np.array([75], np.uint32)}
EXPECTED = {2: (table.astype(np.float64) @ x.astype(np.float64)).astype(np.float32)}
TOL = 1e-4
