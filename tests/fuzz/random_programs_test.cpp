#include <algorithm>
#include <span>

#include "runtime/compile.h"
#include "tests/fuzz/program.h"
#include "tests/fuzz/seeds.h"
#include "tests/fuzz/text_round_trip.h"
#include "tests/support/on_device.h"

namespace iron::fuzz {
namespace {

DEVICE_SUITE(RandomPrograms);

device::Specialization specialization_for(Word seed, const Grid& grid, bool optimize) {
  const device::TracedKernel traced = device::trace_kernel(program_kernel(), {{"seed", seed}});
  return {traced.constants, grid.group_size(), grid.is_exact(), {optimize}, {}, traced.function};
}

void check_seed(const std::shared_ptr<device::Backend>& backend, Word seed) {
  const Program program = random_program(seed);
  const std::vector<Word> wanted = reference_output(program);
  for (const bool optimize : {true, false}) {
    // Offsets vary the alignment, and the zeros around the output show a stray store.
    const std::size_t input_offset = seed % 5;
    const std::size_t out_offset = 1 + (seed % 4);
    const Buffer input =
        device::handle_of(backend).buffer(program.input.size() + input_offset, u32);
    const Buffer out = device::handle_of(backend).buffer(wanted.size() + 8, u32);
    input.write(std::as_bytes(std::span(program.input)), input_offset * sizeof(Word));
    const std::array<Argument, 3> arguments{input.slice(input_offset, program.input.size()),
                                            out.slice(out_offset, wanted.size()), program.scalar};
    backend->load(backend->generate(specialization_for(seed, program.grid, optimize)))
        ->launch(program.grid, arguments, {});

    std::vector<Word> padded(out.size());
    std::ranges::copy(wanted, &padded[out_offset]);
    std::vector<Word> got(out.size());
    out.read(std::as_writable_bytes(std::span(got)));
    const auto [mine, theirs] = std::ranges::mismatch(got, padded);
    if (mine == got.end()) continue;
    ADD_FAILURE() << "seed " << seed << (optimize ? " with" : " without") << " passes: element "
                  << mine - got.begin() << " is " << *mine << ", not " << *theirs;
  }
}

TEST_P(RandomPrograms, AgreeWithScalarEvaluationWithAndWithoutPasses) {
  const auto& opened = backend();
  for_each_seed(36, [&](Word seed) { check_seed(opened, seed); });
  device().synchronize();
}

TEST(RandomProgramText, ParsesBackAtEveryStage) {
  for_each_seed(12, [](Word seed) {
    const auto specialization = specialization_for(seed, random_program(seed).grid, true);
    for (const auto target : {device::Target::cuda, device::Target::cpu})
      expect_text_round_trips(program_kernel(), target, specialization);
  });
}

// The verifier runs after every pass, so lowering alone checks many more programs than can be run.
TEST(RandomProgramLowering, KeepsTheIrValidAndReachesEachKindOfCode) {
  unsigned coarsened = 0;
  unsigned voting = 0;
  unsigned split = 0;
  for (Word seed = 1000; seed < 1300; ++seed) {
    const auto specialization = specialization_for(seed, random_program(seed).grid, true);
    const auto source_for = [&](device::Target target) {
      return device::generate(program_kernel(), target, specialization).source;
    };
    const emit::Source cuda = source_for(device::Target::cuda);
    coarsened += cuda.plan.coarsening > 1 ? 1U : 0U;
    voting += cuda.kernel.find("narrow_to(") != std::string::npos ? 1U : 0U;
    split +=
        source_for(device::Target::cpu).kernel.find("group_reduce<") != std::string::npos ? 1U : 0U;
    EXPECT_FALSE(source_for(device::Target::msl).kernel.empty());
  }
  EXPECT_GT(coarsened, 50U);
  EXPECT_GT(voting, 50U);
  EXPECT_GT(split, 50U);
}

}  // namespace
}  // namespace iron::fuzz
