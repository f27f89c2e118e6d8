"""On `cpu`, a Metal kernel is stopped before it leaves the tensors that it was given."""

import numpy as np
import pytest
from conftest import KERNELS, line_of

import iron


@pytest.fixture(params=["loops", "fibers"])
def guarded(request, sim, monkeypatch):
    monkeypatch.setenv("IRON_METAL_THREADS", request.param)
    return iron.load(KERNELS / "rows.metal")


def test_a_short_tensor_is_named_and_what_follows_it_is_untouched(guarded):
    x, memory = np.ones(100, "f4"), np.zeros(200, "f4")
    line = line_of("rows.metal", "out[i] = T(")
    with pytest.raises(iron.UsageError, match=rf"rows.metal:{line}: .* 'out', which has 396 bytes"):
        guarded.scale[2, 64](x, memory[:99], 100, factor=2)
    assert not memory[99:].any()
    with pytest.raises(iron.UsageError, match="outside 'x', which has 0 bytes"):
        guarded.scale[2, 64](x[:0], memory, 100, factor=2)
    with pytest.raises(iron.UsageError, match="outside 'x'"):
        guarded.scale[1 << 24, 64](x, memory, 2**32 - 1, factor=2)
    guarded.scale[2, 64](x, memory[:100], 100, factor=2)
    assert memory.tolist() == [2] * 100 + [0] * 100


def test_indices_in_data_and_threadgroup_memory_are_held_too(guarded):
    bins, counts = np.arange(128, dtype="u4") % 4, np.zeros(4, "u4")
    guarded.tally[2, 64](bins, counts, bins[:1], False)
    assert counts.tolist() == [32] * 4
    for group, arguments, message in [
        (64, (bins + 1, counts, bins, False), "'counts', which has 16 bytes"),
        (64, (bins[:1].copy(), counts, bins[:63].copy(), True), "'others', which has 252 bytes"),
        (128, (bins, counts, bins, False), "'staged', which has 256 bytes"),
    ]:
        with pytest.raises(iron.UsageError, match=message):
            guarded.tally[1, group](*arguments)
    with pytest.raises(iron.UsageError, match="'tile', which has 128 bytes"):
        guarded.reverse[1, 64](np.ones(64, "f4"), 128, True)


def test_the_checks_can_be_left_out(sim):
    unguarded = iron.load(KERNELS / "rows.metal", defines={"IRON_CHECK_BOUNDS": False})
    memory = np.zeros(100, "f4")
    unguarded.scale[2, 64](np.ones(100, "f4"), memory[:99], 100, factor=2)
    assert memory[99] == 2
