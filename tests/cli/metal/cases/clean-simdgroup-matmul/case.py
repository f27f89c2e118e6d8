"""A simdgroup_float8x8 product uses an origin, a transposed load and a store to threadgroup
memory, with tiles that end exactly at the edge."""

import numpy as np

FINDING = None
GROUPS = (3, 2, 1)
GROUP = (128, 1, 1)

rng = np.random.default_rng(307)
a = rng.integers(-8, 9, (32, 24)).astype(np.float32)
b = rng.integers(-8, 9, (48, 24)).astype(np.float32)

BUFFERS = {
    0: a.ravel(),
    1: b.ravel(),
    2: np.full(32 * 48, -777, np.float32),
    3: np.array([48, 24], np.uint32),
}
EXPECTED = {2: np.maximum(a @ b.T, 0).astype(np.float32).ravel()}
TOL = 0
