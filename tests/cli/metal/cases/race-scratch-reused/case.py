"""A second call of a reduction function overwrites the scratch slots while other threads still
read the first result."""

import numpy as np

FINDING = "data-race"
GROUPS = (4, 1, 1)
GROUP = (128, 1, 1)

rng = np.random.default_rng(103)
x = rng.normal(3, 2, (4, 128)).astype(np.float32)
wide = x.astype(np.float64)
z = (wide - wide.mean(axis=1, keepdims=True)) / np.sqrt(wide.var(axis=1, keepdims=True) + 1e-5)

BUFFERS = {0: x.ravel(), 1: np.full(x.size, -777, np.float32)}
EXPECTED = {1: z.astype(np.float32).ravel()}
TOL = 1e-4
