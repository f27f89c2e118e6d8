"""Many threads and threadgroups update the same threadgroup and device counters, always through
atomics."""

import numpy as np

FINDING = None
GROUPS = (4, 1, 1)
GROUP = (64, 1, 1)

rng = np.random.default_rng(301)
data = rng.integers(0, 256, 3001).astype(np.uint8)
group = np.arange(data.size) % 256 // 64
per_group = np.bincount(group * 16 + data // 16, minlength=64).reshape(4, 16)

BUFFERS = {
    0: data,
    1: np.zeros(16, np.uint32),
    2: np.zeros(2, np.uint32),
    3: np.array([data.size], np.uint32),
}
EXPECTED = {1: per_group.sum(axis=0).astype(np.uint32), 2: np.full(2, per_group.max(), np.uint32)}
TOL = 0
