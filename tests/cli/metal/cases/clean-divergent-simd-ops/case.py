"""simd_sum, simd_prefix_exclusive_sum and simd_ballot under a divergent branch cover the active
lanes only, and all lanes after it."""

import numpy as np

FINDING = None
GROUPS = (2, 1, 1)
GROUP = (96, 1, 1)

rng = np.random.default_rng(302)
x = rng.integers(-100, 101, (6, 32))
x[2] = np.abs(x[2]) + 1  # every lane takes the first side
x[4] = -np.abs(x[4])  # no lane does
taken = x > 0
plus = np.where(taken, x, 0)
minus = x - plus
ballot = ((taken & (x % 2 == 1)) * 2 ** np.arange(32, dtype=np.int64)).sum(axis=1, keepdims=True)
report = np.stack(
    [
        np.where(taken, plus.sum(axis=1, keepdims=True), minus.sum(axis=1, keepdims=True)),
        np.where(taken, plus.cumsum(axis=1) - plus, (~taken).cumsum(axis=1) - 1),
        np.where(taken, ballot.astype(np.uint32).view(np.int32), 0),
        np.broadcast_to(x.sum(axis=1, keepdims=True), x.shape),
    ],
    axis=2,
)

BUFFERS = {0: x.astype(np.int32).ravel(), 1: np.full(report.size, -777, np.int32)}
EXPECTED = {1: report.astype(np.int32).ravel()}
TOL = 0
