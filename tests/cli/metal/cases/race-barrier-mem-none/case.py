"""A prefix sum publishes each step through a mem_none barrier, which makes threads wait but
orders no memory."""

import numpy as np

FINDING = "data-race"
GROUPS = (3, 1, 1)
GROUP = (128, 1, 1)

rng = np.random.default_rng(107)
counts = rng.integers(0, 1000, (3, 128)).astype(np.uint32)

BUFFERS = {0: counts.ravel(), 1: np.full(counts.size, 0xDEADBEEF, np.uint32)}
THREADGROUP = {0: 128 * 4}
EXPECTED = {1: counts.cumsum(axis=1).astype(np.uint32).ravel()}
TOL = 0
