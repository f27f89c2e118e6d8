"""A fixed-point threshold adds the usual half before its shift, where the reference adds the
negative term that the host passes."""

import numpy as np

FINDING = "mismatch"
GROUPS = (4, 1, 1)
GROUP = (64, 1, 1)

rng = np.random.default_rng(203)
band = rng.integers(-(2**24), 2**24, 256).astype(np.int32)
weight = 2**32 // 21
rounding = -(2**31)
terms = np.pad((np.abs(band.astype(np.int64)) * weight + rounding) // 2**32, 1, mode="edge")
params = np.array([(rounding, weight, 256)], dtype="<i8,<u4,<i4").view(np.uint8)

BUFFERS = {0: band, 1: np.full(256, -777, np.int32), 2: params}
EXPECTED = {1: (terms[:-2] + terms[1:-1] + terms[2:]).astype(np.int32)}
TOL = 0
