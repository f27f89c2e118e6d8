"""A simdgroup_barrier is enough for an exchange inside one SIMD-group, even when the SIMD-groups
pass it different numbers of times."""

import numpy as np

FINDING = None
GROUPS = (2, 1, 1)
GROUP = (128, 1, 1)

rng = np.random.default_rng(305)
cells = rng.integers(-1000, 1000, (2, 4, 32))
identity = np.eye(32, dtype=np.int64)
one_round = 2 * identity - identity[(np.arange(32) * 5 + 3) % 32]
after = np.stack(
    [cells[:, s] @ np.linalg.matrix_power(one_round, s + 1).T for s in range(4)], axis=1
)

BUFFERS = {0: cells.astype(np.int32).ravel()}
EXPECTED = {0: after.astype(np.int32).ravel()}
TOL = 0
