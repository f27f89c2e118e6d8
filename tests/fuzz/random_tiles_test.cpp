#include <algorithm>
#include <numeric>

#include "runtime/compile.h"
#include "runtime/specializing_program.h"
#include "support/text.h"
#include "tests/fuzz/seeds.h"
#include "tests/fuzz/text_round_trip.h"
#include "tests/fuzz/tile_program.h"
#include "tests/support/matrices.h"

namespace iron::fuzz::tiles {
namespace {

DEVICE_SUITE(RandomTiles);

constexpr int rounds = 3;
constexpr std::size_t area = std::size_t{side} * side;

Statement sequence(const std::vector<Statement>& statements) {
  return {[=](HostState& state) {
            return std::ranges::any_of(statements,
                                       [&](const auto& s) { return s.evaluate(state); });
          },
          [=](TracedState& state) {
            for (const Statement& statement : statements) statement.trace(state);
          }};
}

Statement simple(const std::function<void(HostState&)>& evaluate,
                 const std::function<void(TracedState&)>& trace) {
  return {[=](HostState& state) {
            evaluate(state);
            return false;
          },
          trace};
}

class TileGenerator : public ExpressionGenerator {
 public:
  using ExpressionGenerator::ExpressionGenerator;

  Statement program() {
    std::vector<Statement> statements;
    for (const Variable& variable : variables()) {
      const Expression first = loaded(variable.shape);
      statements.push_back(
          simple([=](HostState& state) { state.variables.push_back(first.evaluate(state)); },
                 [=](TracedState& state) { state.variables.push_back(first.trace(state)); }));
    }
    statements.push_back(sequence({block(1, false), loop(1), block(0, false)}));
    return sequence(statements);
  }

 private:
  Statement block(int depth, bool in_loop) {
    std::vector<Statement> statements(static_cast<std::size_t>(1 + below(3)));
    for (Statement& one : statements) one = statement(depth, in_loop);
    return sequence(statements);
  }

  Statement statement(int depth, bool in_loop) {
    switch (below(depth > 0 ? 11 : 7)) {
      case 0: return swap();
      case 1: return stored();
      case 2: return by_threads();
      case 3:
      case 4: return accumulation();
      case 7: return loop(depth - 1);
      case 8:
        if (in_loop)
          return branch({[](HostState&) { return true; }, [](TracedState&) { IRON_BREAK; }},
                        sequence({}));
        [[fallthrough]];
      case 9:
      case 10: {
        const Statement first = block(depth - 1, in_loop);
        return branch(first, below(2) == 0 ? sequence({}) : block(depth - 1, in_loop));
      }
      default: return assignment();
    }
  }

  Statement assignment() {
    const auto slot = static_cast<std::size_t>(below(static_cast<int>(variables().size())));
    const TileShape shape = variables()[slot].shape;
    const Expression x = small(below(4) == 0 ? part_of(shape) : shape, 2);
    return simple(
        [=](HostState& state) {
          const Matrix m = x.evaluate(state);
          state.variables[slot] = Matrix(shape, [&](int r, int c) { return m.at(r, c); });
        },
        [=](TracedState& state) { state.variables[slot] = x.trace(state); });
  }

  Statement accumulation() {
    const Expression x = product(variables()[2].shape, below(3));
    return simple(
        [=](HostState& state) {
          std::vector<double>& sums = state.variables[2].values;
          std::ranges::transform(x.evaluate(state).values, sums, sums.begin(), std::plus());
        },
        [=](TracedState& state) { state.variables[2] += x.trace(state); });
  }

  static Statement swap() {
    return simple([](HostState& state) { std::swap(state.variables[0], state.variables[1]); },
                  [](TracedState& state) {
                    const Tile<f32> first = state.variables[0];
                    state.variables[0] = state.variables[1];
                    state.variables[1] = first;
                  });
  }

  Statement stored() {
    const TileShape shape = any_shape();
    const Expression x = small(shape, 2);
    const Expression mask = any(part_of(shape), 0);
    const Corner corner = any_corner();
    return simple(
        [=](HostState& state) {
          const Matrix values = x.evaluate(state);
          const Matrix wanted = mask.evaluate(state);
          for (int r = 0; std::cmp_less(r, shape.rows); ++r) {
            for (int c = 0; std::cmp_less(c, shape.columns); ++c) {
              const auto index = corner.index(r, c, state);
              if (index && wanted.at(r, c) > -2) state.scratch[*index] = values.at(r, c);
            }
          }
        },
        [=](TracedState& state) {
          store(corner.in(state.scratch, state), x.trace(state), mask.trace(state) > -2);
        });
  }

  static Statement by_threads() {
    return simple(
        [](HostState& state) {
          for (std::size_t i = 0; i < area; i += 3) state.scratch[i] = -state.scratch[i];
        },
        [](TracedState& state) {
          barrier();
          for (const auto i : range(local_id<0>() * 3, area, group_size<0>() * 3))
            store(state.scratch[i], -load(state.scratch[i]));
          barrier();
        });
  }

  // The test needs a tile's sum, and a value that each thread loads for itself.
  Statement branch(const Statement& first, const Statement& second) {
    const Expression x = small(any_shape(), 0);
    const auto index = static_cast<std::size_t>(below(area));
    return {[=](HostState& state) {
              const std::vector<double> values = x.evaluate(state).values;
              const double sum =
                  std::accumulate(values.begin(), values.end(), state.scratch[index]);
              return (std::fmod(sum, 2) == 0 ? first : second).evaluate(state);
            },
            [=](TracedState& state) {
              IRON_IF(cast<i32>(tile_sum(x.trace(state)) + load(state.scratch[index])) % 2 == 0) {
                first.trace(state);
              } IRON_ELSE {
                second.trace(state);
              }
            }};
  }

  Statement loop(int depth) {
    const Statement body = block(depth, true);
    return simple(
        [=](HostState& state) {
          const int outer = state.round;
          for (state.round = 0; state.round < rounds && !body.evaluate(state);) ++state.round;
          state.round = outer;
        },
        [=](TracedState& state) {
          const Value<i32> outer = state.round;
          for (const auto round : range(0, state.rounds)) {
            state.round = round;
            body.trace(state);
          }
          state.round = outer;
        });
  }
};

IRON_KERNEL_T(generated_tiles, (f32), Tensor<T> input, Tensor<T> scratch, Tensor<T> out,
              Scalar<i32> count, Constant<u32> seed) {
  TracedState state{input, scratch, count};
  TileGenerator(seed).program().trace(state);
  for (std::size_t slot = 0; slot < state.variables.size(); ++slot) {
    const Tile<f32>& tile = state.variables[slot];
    store(View(out[slot * area], tile.rows(), tile.columns())(0, 0), tile);
  }
}

device::Specialization specialization_for(std::uint32_t seed, bool optimize) {
  return {{{"seed", seed}},
          std::array{32U, 64U, 128U, 96U, 160U, 256U, 192U}.at(seed % 7),
          false,
          {optimize}};
}

// Every other seed gets code for just the launch that it makes.
void run_one_group(const std::shared_ptr<device::Backend>& backend, const Kernel& kernel,
                   device::Specialization specialization, bool is_specialized,
                   std::span<const Argument> arguments) {
  specialization.traced = device::trace_kernel(kernel, specialization.constants).function;
  if (is_specialized) specialization.example = passes::usual_launch(*specialization.traced);
  device::load_specialized(backend, specialization, backend->generate(specialization))
      ->launch(Grid::groups(1, specialization.group), arguments, {});
}

void check_tile_seed(const std::shared_ptr<device::Backend>& backend, std::uint32_t seed) {
  const HostState before{testing::small_integers(area, 1), testing::small_integers(area, 2)};
  HostState after = before;
  TileGenerator(seed).program().evaluate(after);
  testing::Numbers wanted(after.variables.size() * area);
  for (std::size_t slot = 0; slot < after.variables.size(); ++slot)
    std::ranges::copy(after.variables[slot].values, &wanted[slot * area]);

  const Device device = device::handle_of(backend);
  const Buffer input = device.buffer_from(before.input, f32);
  const Buffer scratch = device.buffer_from(before.scratch, f32);
  const Buffer out = device.buffer(wanted.size(), f32);
  const device::Specialization specialization = specialization_for(seed, seed % 8 < 6);
  const std::array<Argument, 4> arguments{input, scratch, out, rounds};
  run_one_group(backend, generated_tiles::kernel_ir_for(f32), specialization, seed % 2 == 0,
                arguments);
  EXPECT_TRUE(out.values() == wanted) << "seed " << seed << ": the variables differ";
  EXPECT_TRUE(scratch.values() == after.scratch) << "seed " << seed << ": the stores differ";
}

TEST_P(RandomTiles, AgreeWithPlainLoops) {
  const auto& opened = backend();
  for_each_seed(8, [&](std::uint32_t seed) { check_tile_seed(opened, seed); });
  device().synchronize();
}

TEST(RandomTileText, ParsesBackAtEveryStage) {
  for_each_seed(4, [](std::uint32_t seed) {
    const bool for_cpu = seed % 4 == 1;
    device::Specialization specialization = specialization_for(seed, true);
    if (seed % 4 == 2) specialization.passes.gpu = {90, 227 << 10};
    const device::Target gpu = seed % 4 == 0 ? device::Target::msl : device::Target::cuda;
    expect_text_round_trips(generated_tiles::kernel_ir_for(f32),
                            for_cpu ? device::Target::cpu : gpu, specialization);
  });
}

// Odd seeds start from sides that are powers of two.
std::pair<testing::Axes, Chain> chain_for(std::uint32_t seed) {
  std::mt19937 random(seed);
  testing::Axes sides(1 + (random() % 4), 1);
  for (const std::size_t least = 16U << (random() % (seed % 2 == 1 ? 8 : 6));
       testing::count_of(sides) < least;)
    sides[random() % sides.size()] *=
        seed % 2 == 1 ? 2 : std::array{2U, 2U, 3U, 5U}.at(random() % 4);
  Chain chain(seed, sides, 4096);
  for (int step = 0; step < 5; ++step) chain.add_any_step();
  return {sides, chain};
}

iron::Corner<f32> start_of(const Array<f32>& array, const testing::Axes& s) {
  if (s.size() <= 2) return s.size() == 1 ? View(array, s[0])(0) : View(array, s[0], s[1])(0, 0);
  return s.size() == 3 ? View(array, {s[0], s[1], s[2]})(0, 0, 0)
                       : View(array, {s[0], s[1], s[2], s[3]})(0, 0, 0, 0);
}

IRON_KERNEL_T(generated_chain, (f32), Tensor<T> input, Tensor<T> out, Constant<u32> seed) {
  const auto [sides, chain] = chain_for(seed);
  store(start_of(out, chain.sides()),
        chain.trace(load(start_of(input, sides), testing::tile_shape(sides))));
}

void check_chain_seed(const std::shared_ptr<device::Backend>& backend, std::uint32_t seed) {
  const auto [sides, chain] = chain_for(seed);
  const testing::HostTile before{sides,
                                 testing::small_integers(testing::count_of(sides), seed + 1)};
  const Device device = device::handle_of(backend);
  const Buffer input = device.buffer_from(before.values, f32);
  const Buffer out = device.buffer(testing::count_of(chain.sides()), f32);
  const device::Specialization specialization = specialization_for(seed, seed % 8 < 7);
  const std::array<Argument, 2> arguments{input, out};
  SCOPED_TRACE(formatted("seed {}, {} threads, from {}:{}", seed, specialization.group.x,
                         ::testing::PrintToString(sides), chain.text()));
  EXPECT_NO_THROW(run_one_group(backend, generated_chain::kernel_ir_for(f32), specialization,
                                seed % 2 == 0, arguments));
  EXPECT_TRUE(out.values() == chain.evaluate(before).values);
}

TEST_P(RandomTiles, ChangeShapeAsPlainLoopsDo) {
  const auto& opened = backend();
  for_each_seed(8, [&](std::uint32_t seed) { check_chain_seed(opened, seed); });
}

}  // namespace
}  // namespace iron::fuzz::tiles
