// How a test or a bench launches its kernels.
//
// A builder call on a temporary consumes it and returns the result, so that chains compose. On a
// named setup it changes that setup, for use in loops and branches.
#pragma once

#include <iron/detail/setup_state.h>

#include <cstdint>
#include <memory>
#include <utility>

namespace iron {

/// Return the device that the test or bench being set up is for, to choose sizes by
IRON_API const DeviceInfo& current_device();

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a declarator.
#define IRON_DETAIL_BUILDER(Type, declarator, ...) \
  Type & declarator & {                            \
    this->state_.__VA_ARGS__;                      \
    return static_cast<Type&>(*this);              \
  }                                                \
  [[nodiscard]] Type declarator&& {                \
    this->state_.__VA_ARGS__;                      \
    return static_cast<Type&&>(*this);             \
  }
// NOLINTEND(bugprone-macro-parentheses)

/// The builder calls that `TestSetup`, `BenchSetup` and `MetalRef` share
template <class Self>
class Setup {
 public:
  /// Set a `Constant` or a `Scalar` parameter
  ///
  /// Of a Metal kernel, set a function constant, a scalar that it takes by reference, or a part of
  /// a parameter, such as "args.ne00", "args.nb[2]" or "size.x".
  IRON_DETAIL_BUILDER(Self, constant(const Key& key, ConstValue value), set_constant(key, value))

  /// Set a Metal kernel's vector or array, from its first element on
  IRON_DETAIL_BUILDER(Self, constant(const Key& key, std::initializer_list<ConstValue> values),
                      set_constant(key, values))

  /// Set several, such as those of a `Choice`
  IRON_DETAIL_BUILDER(Self, constants(const Constants& values), set_constants(values))

  /// Launch `threads` threads along x, rounded up to whole groups
  IRON_DETAIL_BUILDER(Self, grid_1d(std::uint64_t threads, std::uint64_t per_group),
                      set_grid(Grid::linear(threads, per_group)))

  /// Launch `x` by `y` groups
  IRON_DETAIL_BUILDER(Self, grid_2d(std::uint64_t x, std::uint64_t y, Dim3 group),
                      set_grid(Grid::groups({x, y}, group)))

  /// Launch `x` by `y` by `z` groups
  IRON_DETAIL_BUILDER(Self, grid_3d(std::uint64_t x, std::uint64_t y, std::uint64_t z, Dim3 group),
                      set_grid(Grid::groups({x, y, z}, group)))

  /// Launch exactly `count` threads, with smaller groups at the edges
  IRON_DETAIL_BUILDER(Self, threads(Dim3 count, Dim3 group), set_grid(Grid::threads(count, group)))

  /// Launch this grid, or the one that a function makes from the launch's final constants
  IRON_DETAIL_BUILDER(Self, grid(const Grid& grid), set_grid(grid))
  template <class Function>
    requires std::is_invocable_r_v<Grid, const Function&, const Constants&>
  Self& grid(Function function) & {
    state_.set_grid(
        [](const void* closure, const Constants& constants) -> Grid {
          return (*static_cast<const Function*>(closure))(constants);
        },
        std::make_shared<const Function>(std::move(function)));
    return static_cast<Self&>(*this);
  }
  template <class Function>
    requires std::is_invocable_r_v<Grid, const Function&, const Constants&>
  [[nodiscard]] Self grid(Function function) && {
    return std::move(grid(std::move(function)));
  }

  /// Bind the tensor parameter `key` to a buffer of another name, from `byte_offset` on
  ///
  /// With a length, `sim` finds an access that runs on into the rest of the buffer.
  IRON_DETAIL_BUILDER(Self,
                      view(const Key& key, const Key& buffer, std::size_t byte_offset = 0,
                           std::optional<std::size_t> byte_length = {}),
                      add_view(key, buffer, byte_offset, byte_length))

  /// Bind a Metal kernel's `tensor` parameter to a buffer. The outermost size comes first.
  IRON_DETAIL_BUILDER(Self,
                      tensor(const Key& key, const Key& buffer,
                             std::initializer_list<std::size_t> shape),
                      set_tensor(key, buffer, shape))

  /// Set the length of a Metal kernel's `threadgroup` pointer parameter
  IRON_DETAIL_BUILDER(Self, threadgroup_memory(const Key& key, std::size_t bytes),
                      set_threadgroup_memory(key, bytes))

  /// Bind a texture parameter to a buffer that holds 1, 2 or 4 channels for each texel, row by row
  IRON_DETAIL_BUILDER(Self,
                      texture(const Key& key, const Key& buffer, std::size_t width,
                              std::size_t height, std::size_t slices = 1),
                      set_texture(key, buffer, width, height, slices))

  /// Set a sampler parameter
  IRON_DETAIL_BUILDER(Self, sampler(const Key& key, const Sampler& sampler),
                      set_sampler(key, sampler))

  /// Leave one kind of finding unreported, in all the launches
  IRON_DETAIL_BUILDER(Self, allow(FindingKind kind), allow(kind))

  /// Accept a check that cannot fail: a tolerance that zeros would pass, results that are all NaN
  /// or empty, expecting nothing that is written, or being skipped on every device
  IRON_DETAIL_BUILDER(Self, allow_weak_check(), allow_weak_check())

  /// Do not run on one kind of device, as in `.skip_on("sim")` for a test that is too large for it
  IRON_DETAIL_BUILDER(Self, skip_on(std::string_view device), skip_on(device))

  /// Add a further launch over the same buffers. The grid, constants and bindings that follow are
  /// its.
  IRON_DETAIL_BUILDER(Self, then(const Kernel& kernel), add_launch(kernel))

  /// Pass an element when `|got - want| <= tolerance * max(|want|, min(1, RMS of all wanted))`
  IRON_DETAIL_BUILDER(Self, tolerance(double tolerance), set_tolerance(tolerance))

  /// Pass an element when `|got - want| <= absolute + relative * |want|`
  IRON_DETAIL_BUILDER(Self, tolerance(double relative, double absolute),
                      set_tolerance(relative, absolute))

  /// Label the results with a problem size. The default is the length of the longest buffer.
  IRON_DETAIL_BUILDER(Self, shape(std::initializer_list<std::size_t> sizes), set_shape(sizes))

 private:
  friend Self;
  friend struct detail::Access;
  explicit Setup(const Kernel& kernel) : state_(kernel) {}

  const detail::SetupData& data() const { return state_.data(); }

  detail::SetupState state_;
};

/// A test: launches, their inputs, and what the buffers must hold afterwards
///
/// ```cpp
/// IRON_TEST("scale", f32, f16) {
///   return TestSetup(scale::kernel_ir_for(dt))
///       .input(TestBuffer::from_values("x", {1, 2, 3}, dt))
///       .expected(TestBuffer::from_values("out", {2, 4, 6}, dt))
///       .constant("factor", 2)
///       .threads(3, 32);
/// }
/// ```
class TestSetup : public Setup<TestSetup> {
 public:
  explicit TestSetup(const Kernel& kernel) : Setup(kernel) {}

  IRON_DETAIL_BUILDER(TestSetup, input(const TestBuffer& buffer), add_buffer(buffer))

  /// Check a buffer. It starts as the input of the same name, or else is poisoned.
  IRON_DETAIL_BUILDER(TestSetup, expected(const TestBuffer& buffer), add_expected(buffer))

  /// Set how many cases a property test draws, in place of the manifest's `cases`
  IRON_DETAIL_BUILDER(TestSetup, cases(std::size_t count), set_cases(count))
};

/// A Metal kernel that a bench is timed against, and whose results it must match
///
/// It runs on the bench's buffers. What it does not set itself, it takes from the bench's
/// first launch: the grid, and for each parameter what the one of that name, or else index, gets.
class MetalRef : public Setup<MetalRef> {
 public:
  explicit MetalRef(const MetalKernel& kernel) : Setup(kernel) {}
  MetalRef(std::string file, std::string function)
      : Setup(metal_kernel(std::move(file), std::move(function))) {}
};

/// A bench: launches, their buffers, and how much work they do
///
/// ```cpp
/// IRON_BENCH("scale", f32) {
///   const std::size_t n = 1 << 24;
///   return BenchSetup(scale::kernel_ir_for(dt))
///       .buffer(BenchBuffer::random("x", n, dt))
///       .buffer(BenchBuffer::zeros("out", n, dt).output())
///       .constant("factor", 2)
///       .grid_1d(n, 256)
///       .versus("by hand", cuda_kernel("cuda/scale.cu", "scale"));
/// }
/// ```
class IRON_API BenchSetup : public Setup<BenchSetup> {
 public:
  explicit BenchSetup(const Kernel& kernel) : Setup(kernel) {}

  IRON_DETAIL_BUILDER(BenchSetup, buffer(const BenchBuffer& buffer), add_bench_buffer(buffer))

  /// Add a rival that takes the first launch's grid, and for each parameter what the one of that
  /// name, or else index, gets
  ///
  /// A rival is timed in turn with the bench, once its results match the baseline's: the buffers
  /// marked `output`, or else all that both write.
  IRON_DETAIL_BUILDER(BenchSetup, versus(std::string_view name, const Kernel& kernel),
                      add_rival(name, detail::Access::data(BenchSetup(kernel)), true))
  IRON_DETAIL_BUILDER(BenchSetup, versus(std::string_view name, const MetalRef& reference),
                      add_rival(name, detail::Access::data(reference), true))

  /// Add a rival with launches of its own. It has the bench's buffers, and any others that it adds.
  IRON_DETAIL_BUILDER(BenchSetup, versus(std::string_view name, const BenchSetup& setup),
                      add_rival(name, detail::Access::data(setup), false))

  /// Add a rival that is host code, as in `.versus("cublas", [](const HostCall& call) { ... })`
  IRON_DETAIL_BUILDER(BenchSetup, versus(std::string_view name, const HostCallback& callback),
                      add_rival(name, callback))

  /// Measure the others against this rival, and not against the bench's own kernel, "iron"
  IRON_DETAIL_BUILDER(BenchSetup, baseline(std::string_view name), set_baseline(name))

  /// Override a key of the manifest's `[bench]`, as in `.policy("order", "fixed")`
  IRON_DETAIL_BUILDER(BenchSetup, policy(std::string_view key, const detail::PolicyText& value),
                      set_policy(key, value))

  /// Add a rival named "reference", whose rate the `bench` record carries too
  IRON_DETAIL_BUILDER(BenchSetup, reference(const MetalRef& reference),
                      set_reference(detail::Access::data(reference)))

  /// Set the bytes that GB/s counts. The default is the size of all the buffers.
  IRON_DETAIL_BUILDER(BenchSetup, bytes_moved(std::uint64_t bytes), set_bytes_moved(bytes))

  /// Declare the floating-point operations, for GFLOP/s. A multiply-add is two.
  IRON_DETAIL_BUILDER(BenchSetup, flops(std::uint64_t flops), set_flops(flops))

  /// Override the manifest's least numbers of warm-ups and samples
  IRON_DETAIL_BUILDER(BenchSetup, iterations(unsigned warmup, unsigned samples),
                      set_iterations(warmup, samples))

  /// Return the bytes that GB/s counts
  std::uint64_t bytes_moved() const;

  /// Return the size of the buffer with this name, or throw an `Error` if there is none
  std::uint64_t buffer_bytes(const Key& name) const;
};

#undef IRON_DETAIL_BUILDER

}  // namespace iron
