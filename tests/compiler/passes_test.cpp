// That each pass does its job. That it changes no result is for the random programs to show.
#include <iron/iron.h>

#include <functional>

#include "compiler/pipeline.h"
#include "compiler/targets/cuda/tile/dependence.h"
#include "compiler/trace/trace.h"
#include "tests/support/expect.h"

namespace iron::testing {
namespace {

using passes::Target;

struct Parameters {
  Tensor<f32> x;
  Tensor<f32> out;
  Scalar<u32> n;
};

using Body = std::function<void(const Parameters&)>;

const Body* body_to_lower = nullptr;

IRON_KERNEL_T(lowered, (f32), Tensor<T> x, Tensor<T> out, Scalar<u32> n) {
  (*body_to_lower)({x, out, n});
}

// Returns the IR as the last run of a pass left it.
std::string after(std::string_view pass, const Body& body, Target target = Target::msl) {
  body_to_lower = &body;
  ir::Function function = dsl::trace(lowered::kernel_ir_for(f32)).function;
  if (target != Target::msl) function.schedule = {256};
  std::string text;
  passes::lower(function, target, {.observer = [&](std::string_view name, const auto& print) {
                  if (name == pass) text = print();
                }});
  return text;
}

TEST(Passes, StructureNestsWhatFollowsAnEarlyReturn) {
  const std::string text = after("dce", [](const Parameters& p) {
    IRON_IF (program_id<0>() >= p.n) {
      IRON_RETURN;
    }
    store(p.out[program_id<0>()], 1);
  });
  EXPECT_TRUE(contains(text, {"lt %0, %n", "if %1 {", "    store %out[%0], 1"}));
  EXPECT_FALSE(contains(text, {"else"}));
}

std::size_t count_of(std::string_view word, const std::string& text) {
  std::size_t count = 0;
  for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) ++count;
  return count;
}

TEST(Passes, ACpuFusesTheElementwiseWorkOnTiles) {
  const auto body = [](const Parameters& p) {
    const auto places = row_indices(32) + column_indices(32);
    const auto tile = load(View(p.x, 32, 32)(0, 0), {32, 32}) + cast<f32>(places);
    store(View(p.out, 32, 32)(0, 0), select(tile > 0, tile, exp(tile) - 1));
  };
  const std::string text = after("tile-loops", body, Target::cpu);
  EXPECT_EQ(count_of("each_thread", text), 1U) << text;
  EXPECT_EQ(count_of("alloc", text), 0U) << text;
}

TEST(Passes, ACpuPacksAnInvariantOperandOnceAndSumsInPlace) {
  const auto body = [](const Parameters& p) {
    const auto right = load(View(p.x, 32, 32)(0, 0), {32, 32});
    Tile<f32> sum({32, 32});
    for (const auto i : range(0, p.n))
      sum += dot(load(View(p.x[i], 32, 32)(0, 0), {32, 32}), right);
    store(View(p.out, 32, 32)(0, 0), sum);
  };
  const std::string text = after("tile-loops", body, Target::cpu);
  // The panels, the sum, and a strip of the left operand, each written by one loop.
  EXPECT_EQ(count_of("alloc", text), 3U) << text;
  EXPECT_EQ(count_of("each_thread", text), 4U) << text;
  EXPECT_EQ(count_of("each_thread", text.substr(text.find("%n", text.find('\n')))), 2U) << text;
}

TEST(Passes, ACpuCutsALongChainOfTileOps) {
  const auto body = [](const Parameters& p) {
    auto tile = load(View(p.x, 32, 32)(0, 0), {32, 32});
    for (int step = 0; step < 1000; ++step) tile *= 3;
    store(View(p.out, 32, 32)(0, 0), tile);
  };
  const std::string text = after("tile-loops", body, Target::cpu);
  EXPECT_EQ(count_of("each_thread", text), 4U);
  EXPECT_EQ(count_of("alloc", text), 1U);
}

TEST(Passes, ACpuTestsTheGuardsOfALoopOverThreadsOnce) {
  const auto stores_for = [](const std::function<Value<u32>(const Parameters&)>& index) {
    const auto body = [&](const Parameters& p) {
      for (const auto first : range(0, p.n, 256)) {
        store(p.out[first + local_id()], 1, first + index(p) < p.n);
        barrier();
      }
    };
    return count_of("store", after("unswitch-guards", body, Target::cpu));
  };
  EXPECT_EQ(stores_for([](const Parameters& p) { return (3 * local_id()) + p.n; }), 2U);
  EXPECT_EQ(stores_for([](const Parameters& p) { return local_id() ^ p.n; }), 1U);
}

TEST(Passes, SsaCarriesVariablesRoundLoops) {
  const std::string text = after("ssa", [](const Parameters& p) {
    Value<f32> sum = 2;
    for (const auto i : range(0, p.n)) sum += load(p.x[i]);
    store(p.out[0], sum);
  });
  EXPECT_TRUE(contains(text, {"carrying (%2: f32 = 2)", "yield"}));
  EXPECT_FALSE(contains(text, {"alloc"}));
}

TEST(Passes, FoldComputesConstantsAndKeepsFloatsExact) {
  const std::string text = after("dce", [](const Parameters& p) {
    const auto i = (((p.n * 1) + 3 + 4) | (p.n - p.n)) + (Value<u32>(6) / 2);
    IRON_IF (i == i) {
      store(p.out[i], (load(p.x[0]) * 1) + 0);
    }
  });
  EXPECT_TRUE(contains(text, {"add %n, 10", "f32 = add"}));
  for (const char* gone : {"mul", "div", "bit_or", "if"}) EXPECT_FALSE(contains(text, {gone}));
}

TEST(Passes, CseMergesLoadsOnlyFromTensorsThatAreNeverWritten) {
  const std::string text = after("cse", [](const Parameters& p) {
    const auto i = program_id<0>();
    store(p.out[p.n + i], load(p.x[i + p.n]) + load(p.out[0]));
    store(p.out[i], load(p.x[p.n + i]) + load(p.out[0]));
  });
  EXPECT_EQ(occurrences(text, "u32 = add"), 1U);
  EXPECT_EQ(occurrences(text, "load %x"), 1U);
  EXPECT_EQ(occurrences(text, "load %out"), 2U);
}

TEST(Passes, LicmHoistsArithmeticButNotLoads) {
  const std::string text = after("licm", [](const Parameters& p) {
    for (const auto i : range(0, p.n)) store(p.out[i], sqrt(cast<f32>(p.n)) * load(p.x[0]));
  });
  EXPECT_LT(text.find("sqrt"), text.find("for "));
  EXPECT_TRUE(contains(text.substr(text.find("for ")), {"load"}));
}

TEST(Passes, DceRemovesDeadCyclesAndUnreadArraysButNoEffect) {
  const std::string text = after("dce", [](const Parameters& p) {
    Value<f32> unused;
    const auto unread = shared<f32>(8);
    for (const auto i : range(0, p.n)) {
      unused = exp(unused + load(p.x[i]));
      store(unread[i], unused);
    }
    atomic_add(p.out[0], 1);
  });
  EXPECT_TRUE(contains(text, {"atomic_add"}));
  for (const char* gone : {"for ", "exp", "load", "alloc"}) EXPECT_FALSE(contains(text, {gone}));
}

TEST(Passes, UnrollingPutsAnArrayInRegistersAndLeavesLongLoops) {
  const auto reversing = [](unsigned count) {
    return after("dce", [count](const Parameters& p) {
      const auto values = local<f32>(count);
      for (const auto i : range(0, count)) store(values[i], load(p.x[i]));
      for (const auto i : range(0, count)) store(p.out[i], load(values[count - 1 - i]));
    });
  };
  EXPECT_TRUE(contains(reversing(4), {"%3: f32 = load %x[3]", "store %out[0], %3"}));
  EXPECT_FALSE(contains(reversing(4), {"alloc"}));
  EXPECT_EQ(occurrences(reversing(1000), "for "), 2U);
}

TEST(Passes, UniformityFollowsStridesAndDivergence) {
  const std::string text = after("uniformity", [](const Parameters& p) {
    Value<u32> rounds;
    for (const auto i : range(local_id<0>(), p.n, 64)) {
      store(p.out[(group_id<0>() * p.n) - (i << 2)], load(p.x[rounds]));
      rounds += 1;
    }
    store(p.out[rounds], load(p.x[lane_id() ^ 1]));
  });
  EXPECT_TRUE(contains(
      text, {"(uniform) = mul", "(consecutive) in range", "(stride 4) = shl", "(stride -4) = sub",
             "(varying) = for", "(uniform) = 0)", "(uniform) = load", "(varying) = bit_xor"}));
}

// The last of `length` values is `newest`, and each round moves them all down by one.
Value<u32> delayed(const Value<u32>& newest, const Value<u32>& rounds, std::size_t length) {
  std::vector<Value<u32>> line(length);
  for (const auto round : range(0, rounds)) {
    for (std::size_t k = 0; k + 1 < length; ++k) line[k] = line[k + 1];
    line.back() = newest + round;
  }
  return line.front();
}

TEST(Passes, UniformityFollowsAValueThroughManyRoundsOfALoop) {
  const std::string text = after("uniformity", [](const Parameters& p) {
    store(p.out[popcount(delayed(local_id<0>(), p.n, 50))], 1);
    store(p.out[clz(delayed(group_id<0>(), p.n, 50))], 2);
  });
  EXPECT_TRUE(contains(text, {"(varying) = popcount", "(uniform) = clz"}));
}

TEST(Passes, DependenceFollowsAValueThroughManyRoundsOfALoop) {
  const Body body = [](const Parameters& p) { store(p.out[delayed(group_id<1>(), p.n, 50)], 1); };
  body_to_lower = &body;
  const ir::Function function =
      passes::lower(dsl::trace(lowered::kernel_ir_for(f32)).function, Target::msl);
  const passes::tiles::Dependence dependence(function, {function, {}});
  const ir::Op& last = function.body.ops.back();
  ASSERT_EQ(last.code, ir::Opcode::store);
  EXPECT_TRUE(dependence.is_replayable(last));
  EXPECT_FALSE(dependence.varies_along(last, 0));
  EXPECT_TRUE(dependence.varies_along(last, 1));
}

TEST(Passes, CoarseningWidensPlainGuardedAndOffsetKernels) {
  const std::vector<Body> bodies{
      [](const Parameters& p) { store(p.out[program_id<0>()], exp(load(p.x[program_id<0>()]))); },
      [](const Parameters& p) {
        const auto i = (group_id<0>() * group_size<0>()) + local_id<0>();
        IRON_IF(i < p.n) {
          store(p.out[i + 1], load(p.x[i + p.n]) * load(p.x[0]));
        }
      },
      [](const Parameters& p) {
        const auto i = (cast<u64>(program_id<1>()) * cast<u64>(p.n)) + cast<u64>(program_id<0>());
        store(p.out[i], load(p.x[i], program_id<0>() < p.n));
      }};
  for (const Body& body : bodies) {
    const std::string text = after("dce", body, Target::cuda);
    EXPECT_TRUE(contains(text, {"coarsening(4)", "misalignment %out"}));
    const std::size_t first_load = text.find("= load %x[%");
    const std::size_t line_start = text.rfind('\n', first_load);
    EXPECT_EQ(occurrences(text.substr(line_start, first_load - line_start), ": f32"), 4U) << text;
  }
}

TEST(Passes, CoarseningLeavesWhatItWouldSlowOrBreak) {
  const std::vector<Body> bodies{
      [](const Parameters& p) { store(p.out[program_id<0>() * p.n], 1); },
      [](const Parameters& p) {
        store(p.out[program_id<0>()], simd_sum(load(p.x[program_id<0>()])));
      },
      [](const Parameters& p) { store(p.out[program_id<0>()], 1, load(p.x[program_id<0>()]) > 0); },
      [](const Parameters& p) {
        for (const auto i : range(program_id<0>(), p.n, 1024)) store(p.out[i], 1);
      }};
  for (const Body& body : bodies)
    EXPECT_TRUE(contains(after("coarsen", body, Target::cuda), {"group(256) {"}));
}

TEST(Passes, BarriersSplitTheThreadLoopAndStreamingLoopsGoOutside) {
  const std::string text = after(
      "loop-fission",
      [](const Parameters& p) {
        for (const auto i : range(local_id<0>(), p.n, 256)) store(p.out[i], load(p.x[i]));
        barrier();
        store(p.out[local_id<0>()], load(p.out[p.n]));
      },
      Target::cpu);
  EXPECT_EQ(occurrences(text, "each_thread"), 2U);
  EXPECT_LT(text.find("in range(0, %n, 256)"), text.find("each_thread"));
  EXPECT_FALSE(contains(text, {"barrier"}));
}

}  // namespace
}  // namespace iron::testing
