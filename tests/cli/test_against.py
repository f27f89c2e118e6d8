"""`iron bench --against DIR`. The one regression is so large that no noise can hide it."""

import pytest
from conftest import by_name, iron, loads_two_checkouts, make_project, records, refusal, write

pytestmark = loads_two_checkouts

# Many short batches, so that even a busy machine can exclude a doubling.
MANIFEST = '[bench]\npreset = "quick"\nbench_iters = 60\nbatch_us = 50\n'
SOURCE = """
#include <iron/iron.h>
#include <cstdlib>
#include <fstream>
#include <stdexcept>
using namespace iron;
IRON_KERNEL_T(work, (f32), Tensor<T> x, Tensor<T> out, Scalar<u32> rounds, Scalar<f32> offset) {
  const auto i = program_id<0>();
  Value<f32> value = load(x[i]);
  for ([[maybe_unused]] auto round : range(0, rounds)) value = min(value * value + 1, 1.0f);
  store(out[i], value + offset);
}
// Both checkouts define this, and each must get its own.
BenchSetup setup(unsigned rounds, float offset = OFFSET, std::size_t n = 1024) {
  return BenchSetup(work::kernel_ir_for(f32))
      .buffer(BenchBuffer::random("x", n, f32))
      .buffer(BenchBuffer::zeros("out", n, f32).output())
      .constant("rounds", rounds * (1 + 9999 * IS_NEW))
      .constant("offset", offset)
      .grid_1d(n, 1024);
}
IRON_BENCH("more inputs", f32) {
  return IS_NEW ? setup(0, 0).buffer(BenchBuffer::random("bias", 8, dt)) : setup(0, 0);
}
IRON_BENCH("fewer outputs", f32) {
  const auto extra = BenchBuffer::zeros("extra", 8, dt);
  return setup(0, 0).buffer(IS_NEW ? extra : extra.output());
}
IRON_BENCH("scratch", f32) { return setup(0, 0).buffer(BenchBuffer::zeros("t", 8 + IS_NEW, dt)); }
IRON_BENCH("unmarked", f32) {
  return BenchSetup(work::kernel_ir_for(f32))
      .buffer(BenchBuffer::random("x", 64, f32))
      .buffer(BenchBuffer::zeros("out", 32 + 32 * IS_NEW, f32))
      .constants({{"rounds", 0}, {"offset", 0}})
      .grid_1d(32, 32);
}
IRON_BENCH("nowhere", f32) { return setup(0).skip_on("cpu"); }
IRON_BENCH("broken here", f32) { if (IS_NEW) std::abort(); return setup(0); }
IRON_BENCH("slower", f32) { return setup(1, 0); }
IRON_BENCH("same", f32) { return setup(0, 0); }
IRON_BENCH("changed", f32) { return setup(0); }
IRON_BENCH("sweep", f32) { return setup(0, 0, axis("n", {1024, IS_NEW ? 1024 : 2048})); }
IRON_BENCH(IS_NEW ? "same, added" : "removed", f32) { return setup(0); }
IRON_BENCH("crashed", f32) { if (!IS_NEW) std::abort(); return setup(0); }
IRON_BENCH("threw", f32) { if (!IS_NEW) throw std::runtime_error("old"); return setup(0); }
IRON_BENCH("skips", f32) { return IS_NEW ? setup(0).skip_on("cpu") : setup(0); }
#if IS_NEW
IRON_BENCH("family", f32) { return setup(0, 0, 2048); }
#else
IRON_BENCH("shrunk family", f32) { return setup(0, 0, 4096); }
#endif
IRON_BENCH("family", f32) { return setup(0, 0); }
IRON_BENCH("shrunk family", f32) { return setup(0, 0, 2048); }
IRON_BENCH("shrunk family", f32) { return setup(0, 0); }
IRON_BENCH("empty", f32) { return setup(0, 0).grid_2d(0, 1, 64); }
IRON_KERNEL_T(from_file, (f32), Tensor<T> out) {
  float value = 0;
  std::ifstream("value.txt") >> value;
  store(out[program_id<0>()], value);
}
IRON_BENCH("reads a file", f32) {
  return BenchSetup(from_file::kernel_ir_for(f32))
      .buffer(BenchBuffer::zeros("out", 64, f32).output())
      .grid_1d(64, 64);
}
IRON_KERNEL_T(picky, (f32), Tensor<T> out, Scalar<u32> k) {
  IRON_ASSERT(k != 2, "old");
  store(out[program_id<0>()], 1.0f);
}
IRON_BENCH("midway", f32) {
  const auto k = static_cast<unsigned>(axis("k", {1, 2, 3}));
  return BenchSetup(picky::kernel_ir_for(f32))
      .buffer(BenchBuffer::zeros("out", 64, f32).output())
      .constant("k", IS_NEW ? 0 : k)
      .grid_1d(64, 64);
}
"""


@pytest.fixture(scope="module")
def against(tmp_path_factory):
    parent = tmp_path_factory.mktemp("against")
    for is_new, name in enumerate(["old one", "new"]):
        source = f"#define IS_NEW {is_new}\n#define OFFSET {is_new}\n{SOURCE}"
        write(make_project(parent / name, MANIFEST, a=source), {"value.txt": f"{is_new + 1}"})

    def run(name, *flags, device="cpu"):
        common = ["--against", "../old one", "--threshold", 90, "--device", device, "--json"]
        done = iron(parent / "new", "bench", "-f", name, *common, *flags)
        assert not (parent / "old one" / "target").exists()
        return done

    return run


def test_a_regression_fails_and_an_unchanged_bench_passes(against, device):
    done = against("slower", device=device)
    [comparison] = records(done, "comparison")
    assert (comparison["baseline"], comparison["candidate"]) == ("against", "iron")
    assert (comparison["verdict"], done.returncode) == ("slower", 1)
    assert against("same", device=device).returncode == 0
    assert against("scratch", device=device).returncode == 0


def test_other_results_are_wrong(against):
    done = against("changed")
    assert (records(done, "comparison")[0]["verdict"], done.returncode) == ("wrong", 1)


def test_a_bench_or_a_size_that_went_missing_fails_and_a_new_one_does_not(against):
    for name, shape in [("removed", "1024"), ("sweep", "n=2048")]:
        done = against(name)
        assert done.returncode == 1
        error = by_name(done, "error")[name]
        assert error["shape"] == shape
        assert "went missing" in error["message"]
        [example] = records(done, "counterexample")
        again = iron(example["directory"], *example["arguments"], "--json")
        assert by_name(again, "error")[name] == error
    done = against("same")
    assert (done.returncode, list(by_name(done, "bench"))) == (0, ["same", "same, added"])
    assert records(done, "warning")[0]["message"] == "the other checkout does not have it"


def test_benches_of_one_name_are_paired_by_shape(against):
    done = against("family", "--exact")
    assert (done.returncode, [each["shape"] for each in records(done, "comparison")]) == (
        0,
        ["1024"],
    )
    done = against("shrunk family")
    assert [each["shape"] for each in records(done, "comparison")] == ["2048", "1024"]
    assert [each["shape"] for each in records(done, "error")] == ["4096"]


def test_each_checkouts_kernels_are_traced_in_its_own_folder(against):
    assert "got 2, want 1" in records(against("reads a file"), "bench")[0]["message"]


UNCOMPARED = {
    "crashed": "the rival 'against' crashed",
    "threw": "in the other checkout, it fails: threw an exception: old",
    "midway": "the rival 'against'",
    "skips": "it opts out of cpu, and the other checkout runs it",
    "more inputs": "the checkouts differ in the buffer 'bias'",
    "fewer outputs": "'extra' is an output only in the other checkout",
    "unmarked": "the checkouts differ in the buffer 'out'",
}


@pytest.mark.parametrize(("name", "words"), UNCOMPARED.items())
def test_a_bench_that_could_not_be_compared_fails(against, name, words):
    done = against(name)
    [error] = records(done, "error")
    assert words in error["message"]
    assert (done.returncode, records(done, "done")[0]["bench_failed"]) == (1, 1)


def test_a_sweep_goes_on_past_a_point_at_which_the_other_checkout_failed(against):
    assert [each["shape"] for each in records(against("midway"), "comparison")] == ["k=1", "k=3"]


@pytest.mark.parametrize("words", [["added"], ["nowhere"], ["empty"], ["added", "--shard", "1/2"]])
def test_a_gate_that_compared_nothing_does_not_pass(against, words):
    done = against(*words)
    assert "nothing was compared" in refusal(done)
    assert records(done)[-1]["type"] == "error"


def test_nor_do_shards_that_compared_nothing_between_them(against, tmp_path):
    def merged(name):
        for shard in "12":
            assert (
                against(name, "--shard", f"{shard}/2", "-o", tmp_path / f"{shard}.jsonl").returncode
                == 0
            )
        return iron(tmp_path, "merge", "1.jsonl", "2.jsonl")

    assert merged("same").returncode == 0
    done = merged("nowhere")
    assert done.returncode == 1
    assert "nothing was compared" in done.stderr


def test_accepted_benches_may_differ_but_not_fail_by_themselves(against):
    names = [*UNCOMPARED, "slower", "changed", "removed", "sweep", "broken here"]
    names += ["family", "shrunk family", "reads a file"]
    done = against("", *(f"--accept={name}" for name in names))
    assert (done.returncode, list(by_name(done, "error"))) == (1, ["broken here"])
    assert records(done, "done")[0]["bench_failed"] == 1
    assert set(by_name(done, "comparison")) == {"same", "scratch"}
    assert against("slower", "--accept", "slower").returncode == 0
    assert "did you mean 'slower'?" in refusal(against("slower", "--accept", "slowr"))
