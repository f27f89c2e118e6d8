"""What the checker finds in Triton kernels, and what it must let pass."""

import contextvars
import linecache

import pytest
import torch
import triton
import triton.language as tl

import iron

pytestmark = pytest.mark.usefixtures("checker")
on_each_simulator = pytest.mark.parametrize("name", ["sim", "sim:sm_80", "sim:sm_90"])


def findings_of(launch, *arguments, **options):
    with pytest.raises(iron.FindingError) as raised:
        launch(*arguments, **options)
    return raised.value.findings


def source_of(finding):
    return linecache.getline(finding.file, finding.line).strip()


@triton.jit
def shifted_copy(x, out, n, shift, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + i + shift)
    tl.store(out + i, value, mask=i <= n)


@pytest.mark.oldest
def test_names_the_element_that_a_mask_lets_through():
    load, store = findings_of(shifted_copy[(2,)], torch.ones(127), torch.ones(100), 100, 0, 64)
    assert (load.kind, load.file) == ("out-of-bounds", __file__)
    assert source_of(load) == "value = tl.load(x + i + shift)"
    assert load.message == "program 1 reads x[127], and x has 127 elements: this load has no mask"
    assert store.message == (
        "program 1 writes out[100], and out has 100 elements: the mask is true there"
    )


@on_each_simulator
def test_lets_a_pointer_reach_all_of_its_storage(name):
    whole, out = torch.arange(80.0), torch.zeros(64)
    with iron.device(name):
        shifted_copy[(1,)](whole[16:], out, 63, -16, 64)
        assert torch.equal(out, whole[:64])
        (finding,) = findings_of(shifted_copy[(1,)], whole[16:], out, 63, -17, 64)
    assert "reads x[-17], and its storage runs from x[-16] to x[63]" in finding.message


@triton.jit
def product(a, b, c, M, N, K, MASKS: tl.constexpr):
    rows = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None]
    columns = tl.program_id(1) * 64 + tl.arange(0, 64)[None, :]
    sums = tl.zeros((64, 64), tl.float32)
    for first in range(0, K, 32):
        k = first + tl.arange(0, 32)
        left = a + rows * K + k[None, :]
        if MASKS == "none":
            x = tl.load(left)
        elif MASKS == "rows":
            x = tl.load(left, mask=rows < M)
        else:
            x = tl.load(left, mask=(rows < M) & (k[None, :] < K))
        y = tl.load(b + k[:, None] * N + columns % N, mask=k[:, None] < K, other=0)
        sums = tl.dot(x, y, sums)
    tl.store(c + rows * N + columns, sums, mask=(rows < M) & (columns < N))


def multiply(depth, masks):
    a, b, c = torch.randn(72, depth).half(), torch.randn(depth, 80).half(), torch.empty(72, 80)
    product[(2, 2)](a, b, c, 72, 80, depth, masks)
    torch.testing.assert_close(c, a.float() @ b.float(), atol=1e-3, rtol=1e-3)


@on_each_simulator
def test_follows_masks_into_a_product(name):
    with iron.device(name):
        multiply(64, "rows")
        (stray,) = findings_of(multiply, 64, "none")
        (undefined,) = findings_of(multiply, 40, "both")
    assert stray.message.startswith("program (1, 0) reads a[4608], and a has 4608 elements")
    assert undefined.kind == "uninitialized-read"
    assert "k[None, :] < K" in source_of(undefined)


@triton.jit
def use_masked_off(x, out, n, USE: tl.constexpr):
    i = tl.arange(0, 16)
    value = tl.load(x + i, mask=i < n)
    if USE == "harmless":
        chosen = tl.load(x + value, mask=(i < n) & (value >= 0))
        total = tl.sum(tl.where(i < n, value, 0)) + tl.sum(value * (i < n))
        tl.store(out + i, tl.cumsum(chosen) + total + tl.gather(value, i // 2, 0), mask=i < n)
    elif USE == "sum":
        tl.store(out, tl.sum(value))
    elif USE == "address":
        tl.store(out + value, 1)
    elif USE == "mask":
        tl.store(out + i, 1, mask=value > 0)
    elif USE == "atomic":
        tl.atomic_add(out + i, value)
    elif USE == "histogram":
        tl.store(out + i, tl.histogram(value, 16), mask=i < 2)
    elif tl.argmax(value, 0) > 3:
        tl.store(out, 1)


@pytest.mark.parametrize(
    ("use", "note"),
    [
        ("sum", "is stored here"),
        ("address", "is part of an address here"),
        ("mask", "is in this mask"),
        ("atomic", "is given to this atomic"),
        ("histogram", "is stored here"),
        ("branch", "decides this branch"),
    ],
)
def test_reports_a_masked_off_value_where_it_matters(use, note):
    x = torch.arange(10, dtype=torch.int32)
    (finding,) = findings_of(use_masked_off[(1,)], x, torch.zeros(16, dtype=torch.int32), 10, use)
    assert source_of(finding) == "value = tl.load(x + i, mask=i < n)"
    assert f"note: the undefined value {note}" in str(finding)


@pytest.mark.oldest
def test_lets_a_masked_off_value_be_dropped():
    x, out = torch.arange(10, dtype=torch.int32), torch.zeros(10, dtype=torch.int32)
    use_masked_off[(1,)](x, out, 10, "harmless")
    assert out.tolist() == (x.cumsum(0) + 90 + x // 2).tolist()


@triton.jit
def share(x, out, HOW: tl.constexpr):
    own = tl.program_id(0)
    if HOW == "differ":
        tl.store(out + own // 2, own)
    elif HOW == "agree by chance":
        total = 0
        for k in range(2):
            total += tl.load(x + own + k + 4)
        tl.store(out, total)
    elif HOW == "add":
        tl.store(out, tl.load(out) + 1)
    elif HOW == "clear":
        if own == 0:
            tl.store(out, 0)
        tl.atomic_add(out, 1)
    elif HOW == "shift":
        tl.store(out + own, tl.load(x + own + 1) + 1)
    elif HOW == "bytes":
        tl.store(out + own, 1000)
        tl.store(out.to(tl.pointer_type(tl.int8)) + 4 * own + 5, 7)
    elif HOW == "allowed":
        # iron: allow(data-race)
        tl.store(out, own)
    else:
        is_found = own % 2 == 1
        if is_found:
            tl.store(x + 1, is_found)
        i = tl.arange(0, 64)
        tl.store(out + i // 2, tl.load(x) + 5)
        tl.store(out + 32 + own, tl.sum(tl.load(out + 31 - i // 2)))


@pytest.mark.parametrize("how", ["differ", "agree by chance", "add", "clear", "shift", "bytes"])
def test_finds_a_race_between_programs(how):
    out = torch.zeros(16, dtype=torch.int32)
    for seed in (0, 5):
        with iron.device("sim", seed=seed):
            findings = findings_of(share[(8,)], out, out, how)
        assert {finding.kind for finding in findings} == {"data-race"}
        assert "races with program" in findings[0].message


@on_each_simulator
def test_lets_programs_store_one_value(name):
    out = torch.zeros(40, dtype=torch.int32)
    with iron.device(name):
        share[(8,)](torch.ones(2, dtype=torch.int32), out, "same")
        assert out.tolist() == [6] * 32 + [6 * 64] * 8
        share[(8,)](out, out, "allowed")


@triton.jit
def overlapping_products(a, c, K):
    i = tl.arange(0, 64)
    sums = tl.zeros((64, 64), tl.float32)
    for k in range(0, K, 64):
        x = tl.load(a + (tl.program_id(0) * 64 + i[:, None]) * K + k + i[None, :])
        sums = tl.dot(x, tl.trans(x), sums)
    tl.store(c + (tl.program_id(0) % 4 * 64 + i[:, None]) * 64 + i[None, :], sums)


def test_finds_a_race_between_the_turns_of_a_persistent_group():
    a, c = torch.randn(512, 128).half(), torch.empty(256, 64)
    with iron.device("sim:sm_90:1"):
        (finding,) = findings_of(overlapping_products[(8,)], a, c, 128)
    assert finding.message == "program 4 writes c[0], which races with program 0"


@triton.jit
def add_under_lock(lock, sums, SEM: tl.constexpr):
    i = tl.arange(0, 32)
    while tl.atomic_cas(lock, 0, 1, sem=SEM) == 1:
        pass
    tl.store(sums + i, tl.load(sums + i) + i)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0, sem=SEM)


@pytest.mark.oldest
@pytest.mark.parametrize("name", ["sim", "sim:sm_90"])
def test_knows_that_a_lock_orders_programs_unless_it_is_relaxed(name):
    lock, sums = torch.zeros(1, dtype=torch.int32), torch.zeros(32, dtype=torch.int32)
    with iron.device(name):
        add_under_lock[(6,)](lock, sums, "acq_rel")
        assert sums.tolist() == list(range(0, 192, 6))
        assert findings_of(add_under_lock[(6,)], lock, sums, "relaxed")[0].kind == "data-race"


@triton.jit
def pass_down(flags, values, FIRST: tl.constexpr, IS_ATOMIC: tl.constexpr):
    own = tl.program_id(0)
    while tl.load(flags + own + 1, volatile=True) == 0:
        pass
    tl.store(values + own, tl.load(values + own + 1) + 1)
    if IS_ATOMIC:
        tl.atomic_xchg(flags + own, FIRST)
    else:
        tl.store(flags + own, FIRST)


@pytest.mark.parametrize("is_atomic", [False, True])
def test_lets_a_program_wait_for_a_later_one(is_atomic):
    flags, values = torch.tensor([0, 0, 0, 0, 1]), torch.zeros(5, dtype=torch.int32)
    pass_down[(4,)](flags, values, 1, is_atomic)
    assert values.tolist() == [4, 3, 2, 1, 0]


def test_names_the_loop_that_never_ends():
    flags = torch.zeros(3, dtype=torch.int64)
    with (
        iron.device("sim", timeout=0.05),
        pytest.raises(iron.Error, match=r"py:\d+: timed out: pr"),
    ):
        pass_down[(2,)](flags, torch.zeros(3, dtype=torch.int32), 1, True)


@triton.jit
def fill_each(table, n):
    target = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    i = tl.arange(0, 16)
    tl.store(target + i, tl.load(target + i, mask=i < n) + tl.program_id(0) + 1, mask=i < n)


@pytest.mark.parametrize("name", ["sim", "sim:sm_90"])
def test_checks_tensors_that_only_a_table_names(name):
    a, b = torch.zeros(10), torch.zeros(10)
    with iron.device(name):
        fill_each[(2,)](torch.tensor([a.data_ptr(), b.data_ptr()]), 10)
        assert (a.tolist(), b.tolist()) == ([1] * 10, [2] * 10)
        (stray,) = findings_of(fill_each[(1,)], torch.tensor([a.data_ptr()]), 11)
        (wild,) = findings_of(fill_each[(1,)], torch.tensor([0]), 1)[:1]
        races = findings_of(fill_each[(2,)], torch.tensor([b.data_ptr()] * 2), 10)
    assert f"{a.data_ptr() + 40:#x}, which is in no tensor" in str(stray)
    assert wild.kind == "out-of-bounds"
    assert races[0].kind == "data-race"


@triton.jit
def fill_either(a, b, n):
    i = tl.arange(0, 16)
    tl.store((a if tl.program_id(0) == 0 else b) + i, i, mask=i < n)


def test_checks_a_pointer_that_is_chosen_among_tensors():
    a, b = torch.zeros(10), torch.zeros(12)
    fill_either[(2,)](a, b, 10)
    assert a.tolist() == b[:10].tolist() == list(range(10))
    assert findings_of(fill_either[(2,)], a, b, 11)[0].count == 1


@triton.jit
def fill_at(target: tl.pointer_type(tl.float32), n):
    i = tl.arange(0, 16)
    tl.store(target + i, i, mask=i < n)


@pytest.mark.parametrize("name", ["sim", "sim:sm_90"])
def test_checks_an_integer_that_is_passed_as_a_pointer(name):
    x = torch.zeros(10)
    with iron.device(name):
        fill_at[(1,)](x.data_ptr(), 10)
        assert x.tolist() == list(range(10))
        (finding,) = findings_of(fill_at[(1,)], x.data_ptr(), 11)
    assert "writes target[10], and target has 10 elements" in finding.message


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU would take it")
def test_refuses_such_an_integer_with_no_device_to_say_where_it_points():
    with pytest.raises(iron.UsageError, match="'target' is a bare address"):
        contextvars.Context().run(fill_at[(1,)], torch.zeros(1).data_ptr(), 0)


@triton.jit
def hash_positive(x):
    value = tl.load(x)
    tl.device_assert(value > 0, "it must be positive")
    tl.store(x, value * 1664525 * 1664525)


@pytest.mark.oldest
def test_has_assertions_on_but_lets_integers_wrap():
    with iron.device("cpu"):
        hash_positive[(1,)](torch.zeros(1, dtype=torch.int32))
    hash_positive[(1,)](torch.full((1,), 9, dtype=torch.int32))
    with pytest.raises(iron.Error, match=r"test_findings.py:\d+: it must be positive"):
        hash_positive[(1,)](torch.zeros(1, dtype=torch.int32))


def test_has_the_limits_of_an_nvidia_gpu():
    with pytest.raises(iron.UsageError, match=r"65536.* programs is past this GPU's limit"):
        fill_either[(1, 65536)](torch.zeros(1), torch.zeros(1), 0)
