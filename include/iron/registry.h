// Declaring tests and benches: two macros, and the interfaces behind them.
#pragma once

#include <iron/setup.h>
#include <iron/source_line.h>

#include <memory>
#include <string>
#include <vector>

namespace iron {

/// A test. Implement it directly where `IRON_TEST` is too narrow, such as for a family of sizes.
class IRON_API KernelTest {
 public:
  virtual ~KernelTest();

  virtual std::string name() const = 0;
  virtual std::vector<DType> dtypes() const = 0;
  virtual TestSetup setup(DType dt) const = 0;

  /// Return the tolerance for a setup that gives none. The default is the manifest's.
  virtual double tolerance(DType dt) const;
};

/// A bench. Implement it directly where `IRON_BENCH` is too narrow.
class IRON_API KernelBench {
 public:
  virtual ~KernelBench();

  virtual std::string name() const = 0;
  virtual std::vector<DType> dtypes() const = 0;
  virtual BenchSetup setup(DType dt) const = 0;

  /// Return a rival for every setup, as `BenchSetup::reference` adds to one. The default is none.
  virtual std::optional<MetalRef> metal_reference() const;

  /// Return the bytes that GB/s counts. The default is what the setup says.
  virtual std::uint64_t bytes_moved(const BenchSetup& setup) const;
};

/// Add a test to the project. The result lets the call initialise a variable at namespace scope.
IRON_API bool register_test(std::unique_ptr<KernelTest> test, SourceLine line = here());

/// Add a bench to the project. The result lets the call initialise a variable at namespace scope.
IRON_API bool register_bench(std::unique_ptr<KernelBench> bench, SourceLine line = here());

namespace detail {

IRON_API bool register_function(TestSetup (*setup)(DType), std::string_view name,
                                std::initializer_list<DType> dtypes,
                                SourceLine line = here()) noexcept;
IRON_API bool register_function(BenchSetup (*setup)(DType), std::string_view name,
                                std::initializer_list<DType> dtypes,
                                SourceLine line = here()) noexcept;

}  // namespace detail
}  // namespace iron

#define IRON_DETAIL_REGISTER(...) \
  [[maybe_unused]] static const bool IRON_DETAIL_JOIN(iron_registered_, __COUNTER__) = __VA_ARGS__

#define IRON_DETAIL_SETUP(Setup, function, name, ...)                                     \
  static Setup function(::iron::DType dt);                                                \
  IRON_DETAIL_REGISTER(::iron::detail::register_function(function, name, {__VA_ARGS__})); \
  static Setup function([[maybe_unused]] ::iron::DType dt)

/// Define a test that runs with `dt` as each dtype: `IRON_TEST("name", f32, f16) { return ...; }`
#define IRON_TEST(name, ...) \
  IRON_DETAIL_SETUP(::iron::TestSetup, IRON_DETAIL_JOIN(iron_test_, __COUNTER__), name, __VA_ARGS__)

/// Define a bench that runs with `dt` as each dtype: `IRON_BENCH("name", f32) { return ...; }`
#define IRON_BENCH(name, ...)                                                             \
  IRON_DETAIL_SETUP(::iron::BenchSetup, IRON_DETAIL_JOIN(iron_bench_, __COUNTER__), name, \
                    __VA_ARGS__)

/// Register a `KernelTest` class, with any arguments for its constructor
#define IRON_REGISTER_TEST(Class, ...) \
  IRON_DETAIL_REGISTER(::iron::register_test(std::make_unique<Class>(__VA_ARGS__)))

/// Register a `KernelBench` class, with any arguments for its constructor
#define IRON_REGISTER_BENCH(Class, ...) \
  IRON_DETAIL_REGISTER(::iron::register_bench(std::make_unique<Class>(__VA_ARGS__)))
