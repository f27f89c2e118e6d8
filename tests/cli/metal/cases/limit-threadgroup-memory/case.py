"""A float3 takes 16 bytes, so an array meant to be 30 KiB asks for 40 KiB of threadgroup memory."""

import numpy as np

FINDING = "limit"
GROUPS = (1, 1, 1)
GROUP = (256, 1, 1)

rng = np.random.default_rng(127)
path = rng.standard_normal((2560, 3)).astype(np.float32)

BUFFERS = {0: path.ravel()}
EXPECTED = {0: path[::-1][:, [0, 2, 1]].ravel()}
TOL = 0
