// The traps of a tracing DSL that show while tracing. Each error has to name the author's lines.
#include <iron/iron.h>

#include <functional>

#include "compiler/generate.h"
#include "compiler/ir/walk.h"
#include "compiler/trace/trace.h"
#include "support/text.h"
#include "tests/support/expect.h"

namespace iron::testing {
namespace {

using TensorBody = std::function<void(const Tensor<u32>&)>;

const TensorBody* body_to_trace = nullptr;

IRON_KERNEL_T(any_body, (u32), Tensor<T> t) { (*body_to_trace)(t); }

device::Generated generate(const TensorBody& body) {
  body_to_trace = &body;
  return device::generate(any_body::kernel_ir_for(u32), device::Target::cpu, {.group = 32});
}

::testing::AssertionResult refuses(const TensorBody& body,
                                   std::initializer_list<std::string_view> parts) {
  return is_refused([&] { generate(body); }, parts);
}

// Returns this file and the line of the call, as a message would give them.
std::string line(SourceLine where = here()) {
  return formatted("trace_errors_test.cpp:{}", where.line);
}

std::string next_line(SourceLine where = here()) { return line({where.file, where.line + 1}); }

// Runs a body that notes, as it goes, the lines that its error should name.
void expect_error_at_noted_lines(
    const std::function<void(const Tensor<u32>&, std::vector<std::string>&)>& body,
    std::string_view words) {
  std::vector<std::string> noted;
  try {
    generate([&](const Tensor<u32>& t) { body(t, noted); });
    ADD_FAILURE() << "nothing was thrown";
  } catch (const Error& error) {
    EXPECT_TRUE(contains(error.what(), {words}));
    EXPECT_FALSE(noted.empty());
    for (const std::string& place : noted) EXPECT_TRUE(contains(error.what(), {place}));
  }
}

TEST(Traps, ANativeBreakOutOfALoopIsReported) {
  expect_error_at_noted_lines(
      [](const auto& t, auto& noted) {
        noted.push_back(next_line());
        for (const auto i : range(0, 4)) {
          store(t[i], 1);
          break;
        }
        store(t[0], 2);
      },
      "use IRON_BREAK or IRON_RETURN");
}

TEST(Traps, ANativeReturnOutOfABranchIsReported) {
  expect_error_at_noted_lines(
      [](const auto& t, auto& noted) {
        noted.push_back(next_line());
        IRON_IF(load(t[0]) > 4) {
          return;
        }
        store(t[0], 2);
      },
      "a native break, return or goto");
}

TEST(Traps, ANativeContinueDrawsAWarning) {
  const TensorBody body = [](const auto& t) {
    for (const auto i : range(0, 4)) {
      IRON_IF(i == 2) {
        continue;
      }
      store(t[i], 1);
    }
  };
  body_to_trace = &body;
  const auto warnings = dsl::trace(any_body::kernel_ir_for(u32), {}).warnings;
  ASSERT_EQ(warnings.size(), 1U);
  EXPECT_TRUE(contains(warnings[0], {"trace_errors_test.cpp:", "write IRON_CONTINUE"}));
}

TEST(Traps, AValueThatEscapesItsBlockNamesBothLines) {
  expect_error_at_noted_lines(
      [](const auto& t, auto& noted) {
        std::optional<Value<u32>> escaped;
        IRON_IF(load(t[0]) > 4) {
          noted.push_back(next_line());
          escaped.emplace(load(t[1]), here());
        }
        noted.push_back(next_line());
        if (escaped) store(t[0], 1 + *escaped);
      },
      "inside a traced block that has ended");
}

TEST(Traps, AValueThatEscapesItsKernelIsRefused) {
  std::optional<Value<u32>> kept;
  generate([&](const auto& t) { kept.emplace(load(t[0])); });
  EXPECT_TRUE(refuses([&](const auto& t) { store(t[0], kept.value_or(0)); },
                      {"in another trace of a kernel"}));
  EXPECT_TRUE(is_refused([] { program_id<0>(); }, {line(), "only inside an IRON_KERNEL"}));
}

TEST(Traps, AccessesWhoseOrderIsUpToTheCompilerAreRefused) {
  const std::string_view words = "give the atomic a statement of its own";
  EXPECT_TRUE(
      refuses([](const auto& t) { store(t[1], atomic_add(t[0], 1) + load(t[0])); }, {words}));
  EXPECT_TRUE(refuses([](const auto& t) { store(t[1], atomic_add(t[0], 1) - atomic_max(t[0], 2)); },
                      {words}));
  EXPECT_NO_THROW(
      generate([](const auto& t) { store(t[atomic_add(t[load(t[0])], load(t[1]) + 1)], 1); }));
  EXPECT_NO_THROW(generate([](const auto& t) {
    const auto ticket = atomic_add(t[0], 1);
    IRON_IF(load(t[0]) > ticket) {
      atomic_add(t[0], 1);
    }
  }));
}

TEST(Traps, MistakesAreReportedAtTheirLine) {
  EXPECT_TRUE(
      refuses([](const auto& t) { store(t[0], 1ULL << 32); }, {line(), "does not fit in u32"}));
  EXPECT_TRUE(refuses([](const auto& t) { store(t[-1], 1); }, {line(), "-1 is negative"}));
  EXPECT_TRUE(
      refuses([](const auto&) { load<2>(local<u8>(4)[3]); }, {line(), "element 4 is outside"}));
  EXPECT_TRUE(refuses([](const auto&) { shared<f32>(0); }, {line(), "from 1 to 65536 elements"}));
  EXPECT_TRUE(
      refuses([](const auto&) { atomic_add(local<u32>(1)[0], 1); }, {line(), "a local one"}));
  EXPECT_TRUE(refuses([](const auto&) { IRON_BREAK; }, {line(), "IRON_BREAK needs a range"}));
  EXPECT_TRUE(
      refuses([](const auto&) { range(0, 4, 0).begin(); }, {line(), "step of this range is 0"}));
  EXPECT_TRUE(refuses([](const auto&) { print("{} {}", 1); }, {line(), "has 2 {} for 1 value"}));
  EXPECT_TRUE(refuses([](const auto&) { print("{:x}", 1); }, {line(), "double a brace"}));
  EXPECT_TRUE(
      refuses([](const auto&) { require(lane_id() < 4, ""); }, {line(), "use IRON_ASSERT"}));
}

TEST(Traps, ARangeThatCouldNotCountAsWrittenIsRefused) {
  const auto counting = [](auto bounds) {
    return [bounds](const Tensor<u32>& t) {
      for (const auto i : bounds(load(t[0]))) store(t[0], cast<u32>(i));
    };
  };
  const std::string_view words = "counts in u32, which cannot hold -";
  EXPECT_TRUE(refuses(counting([](auto) { return range(-1, 2); }), {line(), words, "range<i32>"}));
  EXPECT_TRUE(refuses(counting([](auto n) { return range(n, -5); }), {line(), words}));
  EXPECT_TRUE(refuses(counting([](auto n) { return range(n, -2, -1); }), {line(), words}));
  EXPECT_TRUE(refuses(counting([](auto) { return range<i32>(0, 1U << 31); }), {line(), "<i64>"}));
  EXPECT_TRUE(refuses(counting([](auto n) { return range(9, 0, -n); }), {line(), "be negated"}));
  EXPECT_TRUE(refuses(counting([](auto n) { return range(-n, n); }), {line(), "be negated"}));
  EXPECT_TRUE(refuses(counting([](auto) { return range(-2U, 3); }), {line(), "-2 has wrapped"}));
  EXPECT_TRUE(refuses(counting([](auto) { return range(4, 0, -2U); }), {line(), "has wrapped"}));
  expect_error_at_noted_lines(
      [](const auto&, auto& noted) {
        for (auto i : range(0, 4)) {
          noted.push_back(next_line());
          i += 1;
        }
      },
      "assigns to the counter");
}

TEST(Traps, ALiteralWhoseSignWouldBeLostIsRefused) {
  const auto with = [](auto compute) {
    return
        [compute](const Tensor<u32>& t) { store(t[0], cast<u32>(compute(cast<i32>(load(t[0]))))); };
  };
  const std::string_view words = "does not fit in";
  EXPECT_TRUE(refuses(with([](auto x) { return x < 3'000'000'000; }), {line(), words}));
  EXPECT_TRUE(refuses(with([](auto x) { return max(cast<u32>(x), -1); }), {line(), words}));
  EXPECT_TRUE(refuses(with([](auto x) { return (x * 0x9E3779B9) >> 16; }), {line(), words}));
  EXPECT_TRUE(refuses(with([](auto x) { return cast<i64>(x & 0xFFFFFFFF); }), {line(), words}));
  EXPECT_TRUE(refuses(with([](auto x) { return cast<f32>(x) * 1e-60; }), {line(), "range of f32"}));
  const auto hash = [](auto x) {
    auto mixed = x * 0x9E3779B9;
    mixed ^= mixed >> 16;
    return mixed;
  };
  EXPECT_TRUE(refuses(with(hash), {words}));
  EXPECT_NO_THROW(generate(with([](auto x) { return (x ^ 0x80000000) != 0; })));
  EXPECT_NO_THROW(generate(with([](auto x) { return (cast<u32>(x) & ~3) / 2; })));
  EXPECT_NO_THROW(generate(with([](auto x) { return (x * cast<i32>(0x9E3779B9)) >> 16; })));
  EXPECT_NO_THROW(generate(with([](auto x) { return cast<i32>(x * 0x9E3779B9) >> 16; })));
}

constexpr std::string_view changes_a_variable = "changes an ordinary C++ variable";

TEST(Traps, AVariableThatABranchChangesNamesTheBranchAndItsReader) {
  expect_error_at_noted_lines(
      [](const auto& t, auto& noted) {
        unsigned sign = 1;
        const auto flip = [&] { sign = 2; };
        IRON_IF(load(t[0]) == 0) store(t[1], 1);
        noted.push_back(next_line());
        IRON_IF(load(t[0]) == 1) flip();
        IRON_IF(load(t[0]) == 2) store(t[1], 2);
        for (const auto i : range(0, 4)) {
          noted.push_back(next_line());
          store(t[i], sign);
        }
      },
      changes_a_variable);
  EXPECT_TRUE(refuses(
      [](const auto& t) {
        std::vector<unsigned> seen;
        IRON_IF(load(t[0]) == 0) {
          seen.push_back(1);
        } IRON_ELSE {
          if (!seen.empty()) store(t[0], 1);
        }
      },
      {changes_a_variable}));
}

TEST(Traps, AVariableThatEachOfSeveralBranchesChangesAlikeIsRefused) {
  EXPECT_TRUE(refuses(
      [](const auto& t) {
        unsigned keep = 1;
        IRON_IF(load(t[0]) == 0) {
          keep = 0;
        } IRON_ELSE
        IRON_IF(load(t[0]) > 9) {
          keep = 0;
        }
        store(t[0], keep);
      },
      {changes_a_variable}));
}

TEST(Traps, AVariableThatALoopChangesIsRefusedEvenIfItShowsLate) {
  expect_error_at_noted_lines(
      [](const auto& t, auto& noted) {
        unsigned k = 0;
        noted.push_back(next_line());
        for (const auto i : range(0, 100)) store(t[i], k++ / 64);
      },
      changes_a_variable);
  EXPECT_TRUE(refuses(
      [](const auto& t) {
        unsigned rounds = 0;
        IRON_WHILE (load(t[0]) > 0) {
          store(t[0], load(t[0]) - 1);
          ++rounds;
        }
        store(t[1], rounds / 2);
      },
      {changes_a_variable}));
  EXPECT_TRUE(refuses(
      [](const auto& t) {
        static unsigned calls = 0;
        IRON_IF(load(t[0]) == 0) ++calls;
        store(t[1], calls);
      },
      {"other operations each time"}));
}

TEST(Traps, AVariableThatNoLaterOpDependsOnMayChange) {
  EXPECT_NO_THROW(generate([](const auto& t) {
    unsigned scratch = 0;
    unsigned blocks = 0;
    for (const auto row : range(0, 4)) {
      ++blocks;
      for (scratch = 0; scratch < 3; ++scratch) {
        IRON_IF(row > scratch) store(t[scratch], row);
      }
    }
    scratch = 7;
    store(t[0], scratch);
    EXPECT_LT(blocks, 1000U);
  }));
}

IRON_KERNEL_T(corrected, (u8), Tensor<T> t, Tensor<i32> steps) {
  for (const auto i : range(0, 4, load(steps[0])))
    store(t[i], select(i < 2, (load(t[i]) + 1) / 2, 0));
}

// A saved winner is known by these ops.
TEST(Kernels, AsWrittenAKernelHasOnlyTheOpsThatItAskedFor) {
  const Kernel kernel = corrected::kernel_ir_for(u8);
  const ir::Function written = dsl::trace_as_written(kernel, {});
  EXPECT_EQ(ir::count_ops(written.body), 10U);
  EXPECT_GT(ir::count_ops(dsl::trace(kernel).function.body), 10U);
}

TEST(Traps, RequirementsPastTheLimitAreRefused) {
  const auto requiring = [](std::uint32_t count) {
    return [count](const auto&) {
      for (std::uint32_t k = 0; k < count; ++k) require(group_count<0>() != k, "");
    };
  };
  EXPECT_EQ(generate(requiring(100)).checks.checks.size(), 100U);
  EXPECT_TRUE(refuses(requiring(1000), {"require take more than 480 values"}));
}

TEST(Traps, BlocksNestedPastTheLimitAreRefused) {
  EXPECT_TRUE(refuses(
      [](const auto& t) {
        for (int k = 0; k < 300; ++k) {
          IRON_IF(load(t[k]) == 0) {
            IRON_RETURN;
          }
        }
      },
      {"nest more than 200 deep"}));
}

TEST(Traps, ATraceThatNeverEndsIsRefused) {
  EXPECT_TRUE(refuses(
      [](const auto& t) {
        while (true) store(t[0], load(t[0]) + 1);
      },
      {"4000000"}));
}

IRON_KERNEL_TU(two_dtypes, (f32, i8), (f16, u32), const Tensor<(T == U) ? T : U>& out,
               Constant<u8> count) {
  store(out[count], 1);
}

TEST(Kernels, ADtypeThatIsNotListedIsAnErrorAndNeverASubstitute) {
  EXPECT_EQ(two_dtypes::kernel_ir_for(i8, f16).entry_name(), "two_dtypes_i8_f16");
  EXPECT_TRUE(
      is_refused([] { two_dtypes::kernel_ir_for(f16, f16); }, {"T = f16: it lists f32, i8"}));
  EXPECT_TRUE(
      is_refused([] { two_dtypes::kernel_ir_for(f32, f32); }, {"U = f32: it lists f16, u32"}));
  EXPECT_TRUE(is_refused([] { two_dtypes::kernel_ir_for(f32); }, {"needs its second dtype"}));
  EXPECT_TRUE(is_refused([] { any_body::kernel_ir_for(u32, u32); }, {"has one dtype"}));
}

TEST(Kernels, AConstantMustBeSetAndFit) {
  const Kernel kernel = two_dtypes::kernel_ir_for(f32, u32);
  EXPECT_EQ(dsl::trace(kernel, {{"count", 255}}).function.parameters.at(0).name, "out");
  EXPECT_TRUE(is_refused([&] { dsl::trace(kernel); }, {"needs a value for the constant 'count'"}));
  EXPECT_TRUE(
      is_refused([&] { dsl::trace(kernel, {{"count", 256}}); }, {"is u8, which cannot hold 256"}));
}

}  // namespace
}  // namespace iron::testing
