"""What a view that was found in pointers may leave unread, and may read besides."""

import pytest
import torch
import triton
import triton.language as tl

import iron


@triton.jit
def farther(a, b):
    return tl.where(tl.abs(a) > tl.abs(b), a, b)


@triton.jit
def mix_rows(x, out, m):
    rows, columns = tl.arange(0, 16)[:, None], tl.arange(0, 16)[None, :]
    # Each load is its own, so that one use does not keep the rows for another.
    x += rows % m * 16 + columns
    out += rows * 16 + columns
    tl.store(out, tl.sum(tl.load(x), 0, keep_dims=True), rows < m)
    tl.store(out + 256, tl.reduce(tl.load(x + 256) + rows, 0, farther, keep_dims=True), rows < m)
    tl.store(out + 512, tl.cumsum(tl.load(x + 512), 0, reverse=True), rows < m)
    tl.store(out + 768, tl.argmax(tl.load(x + 768) + rows, 0, keep_dims=True), rows < m)
    tl.store(out + 1024, tl.flip(tl.load(x + 1024), 0), rows < m)
    tl.store(out + 1280, tl.trans(tl.load(x + 1280)), rows < m)


@pytest.mark.oldest
def test_wrapped_rows_reach_the_rows_that_are_stored(device):
    x, out = torch.rand(6, 16, 16, device=device) + 1, torch.zeros(6, 16, 16, device=device)
    mix_rows[(1,)](x, out, 11)
    rows = torch.arange(16, device=device)
    seen = x[:, rows % 11]
    expected = torch.broadcast_tensors(
        seen[0].sum(0),
        (seen[1] + rows[:, None]).amax(0),
        seen[2].flip(0).cumsum(0).flip(0),
        (seen[3] + rows[:, None]).argmax(0).float(),
        seen[4].flip(0),
        seen[5].T,
    )
    torch.testing.assert_close(out[:, :11], torch.stack(expected)[:, :11])


@triton.jit
def double(x, n):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(x + i, 2 * tl.load(x + i, i < n), i < n)


def test_misaligned_work_in_place_reads_nothing_of_the_next_program():
    x = torch.randn(1001)[1:]
    expected = 2 * x
    with iron.device("sim:sm_90"):
        double[(4,)](x, 1000, num_warps=1)
    assert torch.equal(x, expected)
