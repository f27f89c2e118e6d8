"""Reductions, scans, functions of single elements, and the ops that move elements about."""

import pytest
import torch
import triton
import triton.language as tl

import iron


@triton.jit
def compose(scale, shift, later_scale, later_shift):
    return scale * later_scale, shift * later_scale + later_shift


@triton.jit
def last_positive(earlier, later):
    if later > 0:
        return later
    return earlier


@triton.jit
def scan(x, out, SHAPE: tl.constexpr, AXIS: tl.constexpr):
    at = tl.arange(0, 512).reshape(SHAPE)
    v = tl.load(x + at)
    tl.store(out + at, tl.associative_scan((v, v + 1), AXIS, compose)[1])
    tl.store(out + 512 + at, tl.associative_scan((v, v + 1), AXIS, compose, reverse=True)[1])
    tl.store(out + 1024 + at, tl.associative_scan(v, AXIS, last_positive, reverse=True))


def scanned(steps, combine):
    totals = [steps[0][-1]]
    for step in steps[1:]:
        totals.append(combine(totals[-1], *step))
    return torch.stack(totals)


@pytest.mark.parametrize(("shape", "axis"), [((512,), 0), ((64, 8), 0), ((2, 4, 8, 2, 4), 2)])
def test_scans_keep_their_order_both_ways(device, shape, axis):
    x = torch.randint(-5, 3, shape, dtype=torch.int32)
    out = torch.empty(3, *shape, dtype=torch.int32, device=device)
    scan[(1,)](x.to(device), out, tuple(map(tl.constexpr, shape)), axis)
    lines = x.movedim(axis, 0)
    steps = [(v, v + 1) for v in lines]
    expected = [
        scanned(steps, lambda total, scale, shift: total * scale + shift),
        scanned(steps[::-1], lambda total, scale, shift: total * scale + shift).flip(0),
        scanned([(v,) for v in lines.flip(0)], lambda total, v: v.where(v > 0, total)).flip(0),
    ]
    assert out.tolist() == [one.movedim(0, axis).tolist() for one in expected]


@triton.jit
def common_divisor(a, b):
    while b != 0:
        a, b = b, a % b
    return a


@triton.jit
def reduce_by_loop(x):
    tl.store(x, tl.reduce(tl.load(x + tl.arange(0, 4)), 0, common_divisor))


def test_a_combiner_that_loops_is_refused(device):
    line = common_divisor.fn.__code__.co_firstlineno + 2
    with pytest.raises(iron.Error, match=rf"tensors.py:{line}: .*combiner"):
        reduce_by_loop[(1,)](torch.ones(4, dtype=torch.int32, device=device))


@triton.jit
def put(out, row, values):
    tl.store(out + row * 256 + tl.arange(0, values.numel), tl.ravel(values))


@triton.jit
def rearrange(x, out):
    flat = tl.load(x + tl.arange(0, 128))
    matrix, five = flat.reshape(8, 16), flat.reshape(2, 4, 2, 4, 2)
    put(out, 0, tl.sort(matrix, descending=True))
    put(out, 1, tl.topk(matrix, 4))
    put(out, 2, tl.flip(five, 1))
    put(out, 3, tl.histogram(flat, 32, flat % 3 != 0))
    put(out, 4, tl.gather(five, five % 4, 3))
    put(out, 5, tl.join(five, -five).permute(5, 2, 0, 4, 1, 3))
    put(out, 6, tl.split(five)[1])
    put(out, 7, tl.argmax(five, 1))
    put(out, 8, tl.xor_sum(five, 3))
    put(out, 9, tl.sum(tl.cat(flat, flat * flat, can_reorder=True), 0, keep_dims=True))


@pytest.mark.oldest
def test_elements_move_at_any_rank(device):
    x = torch.randint(0, 32, (128,), dtype=torch.int32)
    matrix, five = x.view(8, 16), x.view(2, 4, 2, 4, 2)
    first, second, third, fourth = five.unbind(3)
    expected = [
        matrix.sort(descending=True).values,
        matrix.topk(4).values,
        five.flip(1),
        x[x % 3 != 0].bincount(minlength=32),
        five.gather(3, five.long() % 4),
        torch.stack([five, -five], -1).permute(5, 2, 0, 4, 1, 3),
        five[..., 1],
        five.argmax(1),
        first ^ second ^ third ^ fourth,
        (x + x * x).sum(),
    ]
    out = torch.zeros(len(expected), 256, dtype=torch.int32, device=device)
    rearrange[(1,)](x.to(device), out)
    for row, (found, right) in enumerate(zip(out, expected, strict=True)):
        assert found[: right.numel()].tolist() == right.flatten().tolist(), row


@triton.jit
def wander(n, table):
    if n < 0:
        return -n, n
    if n < 4:
        return tl.load(table + n), n
    steps = 0
    while n != 1:
        if n % 2 == 0:  # noqa: SIM108
            n = n // 2
        else:
            n = 3 * n + 1
        steps += 1
    for k in range(steps, 20, 3):
        n += k
    return steps, n


@triton.jit
def order_pair(a, b):
    return tl.minimum(a, b), tl.maximum(a, b)


@triton.jit
def map_both(x, table, out):
    at = tl.arange(0, 512)
    first, second = tl.map_elementwise(wander, tl.load(x + at), table)
    tl.store(out + at, first)
    tl.store(out + 512 + at, second)
    tl.store(out + 1024 + at, tl.map_elementwise(order_pair, first, pack=2)[0])


@pytest.mark.oldest
def test_each_element_takes_its_own_path(device):
    def expected(n):
        if n < 4:
            return [-n if n < 0 else 10 + n, n]
        steps = 0
        while n != 1:
            n, steps = 3 * n + 1 if n % 2 else n // 2, steps + 1
        return [steps, 1 + sum(range(steps, 20, 3))]

    x = torch.randint(-5, 26, (512,), dtype=torch.int32, device=device)
    out = torch.empty(3, 512, dtype=torch.int32, device=device)
    map_both[(1,)](x, torch.arange(10, 14, dtype=torch.int32, device=device), out)
    assert out[:2].T.tolist() == [expected(n) for n in x.tolist()]
    assert out[2].tolist() == out[0].view(-1, 2).sort().values.flatten().tolist()
