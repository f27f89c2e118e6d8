"""Enabling the back end, and what Triton's programs ask of it."""

import pytest
import torch
import triton
import triton.language as tl

pytestmark = pytest.mark.oldest


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)


def test_a_kernel_runs_where_its_tensors_are(device):
    x, y, out = torch.randn(3, 100, device=device)
    add[(4,)](x, y, out, 100, BLOCK=32)
    assert torch.equal(out, x + y)
