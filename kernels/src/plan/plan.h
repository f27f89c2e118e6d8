// What one call of an operation does. Its tests, its benches and its public function all run this.
#pragma once

#include <iron/iron.h>
#include <iron/kernels/tensor_view.h>

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "plan/layout.h"

namespace iron::kernels {

/// Whether to plan for a CPU's few threads. `sim` gets a GPU's plan, so that it checks that one.
inline bool is_cpu(const DeviceInfo& device) { return device.name == "cpu"; }

constexpr std::size_t ceil_div(std::size_t a, std::size_t b) { return (a + b - 1) / b; }

/// A list of tensors, and of the launches that work on them
///
/// Its kernels see each tensor packed and apart from the others, unless it says that they can do
/// more. `with_staging` then adds the copies that make it so.
class Plan {
 public:
  enum class Role : std::uint8_t { input, output, updated, scratch, counters };

  /// Whether an output may be the same tensor as an input, and whether that takes a copy
  enum class InPlace : std::uint8_t { never, staged, direct };

  struct Operand {
    std::string name;
    Shape shape;
    DType dtype;
    Role role;
    bool is_taken_as_stored = false;
    InPlace in_place = InPlace::never;

    bool is_written() const { return role == Role::output || role == Role::updated; }
    bool is_callers() const { return role != Role::scratch && role != Role::counters; }
  };

  /// An argument of a launch: an operand's name, `{name, first_element}`, a number, or `{}` for a
  /// parameter that this specialisation of the kernel does not use
  struct Binding {
    Binding() = default;
    Binding(const char* name, std::size_t first_element = 0)
        : operand(name), first(first_element) {}
    template <class Number>
      requires std::is_arithmetic_v<Number>
    Binding(Number value) : number(value) {}

    std::string operand;
    std::size_t first = 0;
    std::optional<ConstValue> number;
  };

  struct Launch {
    Kernel kernel;
    Grid grid;
    std::vector<Binding> arguments;
    Constants constants;
  };

  Plan() = default;
  explicit Plan(Layouts layouts) : layouts_(std::move(layouts)) {}

  /// Declare a tensor of the caller's that is only read. Any operand must fit a `u32` index.
  void input(const char* name, const Shape& shape, DType dtype);

  /// Declare a tensor of the caller's, all of which is written
  void output(const char* name, const Shape& shape, DType dtype);

  /// Declare a tensor of the caller's that is read and written
  void updated(const char* name, const Shape& shape, DType dtype);

  /// Declare working memory, which starts as garbage
  void scratch(const char* name, std::size_t length, DType dtype);

  /// Declare working memory of a 32 or 64-bit dtype, and add a launch that fills it with zeros
  void zeroed_scratch(const char* name, std::size_t length, DType dtype);

  /// Declare working memory that starts as zeros at no cost, because every call leaves it so
  void counters(const char* name, std::size_t length, DType dtype);

  /// Add a launch, with arguments as `CompiledKernel::launch` orders them, and its `Constant`s
  void launch(const Kernel& kernel, const Grid& grid, std::initializer_list<Binding> arguments,
              const Constants& constants = {});
  void add(Launch launch) { launches_.push_back(std::move(launch)); }

  /// Return the binding of an operand that a call may leave out
  Binding if_declared(const char* name) const;

  /// Say that the kernels can follow a tensor's strides, if those suit. Return the layout that they
  /// will see.
  Layout take_as_stored(std::string_view name, bool (*suits)(const Layout&) = nullptr);

  /// Let an output be the same tensor as this input, at the cost of a copy
  void allow_in_place(std::string_view input);

  /// Allow that with no copy. Return the output from which the kernels must then read it, or else
  /// "". Call it once the outputs and this input have been taken as stored.
  std::string read_in_place(std::string_view input);

  /// Return whether two tensors lie between each other's elements. If so, neither is copied for
  /// that, and no launch may take both.
  bool keep_apart(std::string_view name, std::string_view other);

  /// Whether the kernels will see a packed copy of a tensor
  bool is_staged(std::string_view name) const;

  /// Return a tensor's layout in the caller's memory
  Layout stored_layout(std::string_view name) const;

  void set_layouts(Layouts layouts) { layouts_ = std::move(layouts); }
  Plan without_launches() const;

  const Layouts& layouts() const { return layouts_; }
  const Operand& operand(std::string_view name) const { return operands_[place_of(name)]; }
  const std::vector<Operand>& operands() const { return operands_; }
  const std::vector<Launch>& launches() const { return launches_; }

  /// Return an operand's place in `operands()`, or throw an `Error` if there is none
  std::size_t place_of(std::string_view name) const;

 private:
  void declare(const char* name, const Shape& shape, DType dtype, Role role);

  Layouts layouts_;
  std::vector<Operand> operands_;
  std::vector<Launch> launches_;
};

/// Throw an `Error`, which a public call starts with its operation's name
[[noreturn]] void refuse(const std::string& reason);

/// Refuse an operand of any other dtype
void require_dtype(std::string_view name, DType dtype,
                   std::initializer_list<DType> allowed = {f32, f16, bf16});

/// Refuse an operand with fewer than `least` axes, or more than `most`
void require_rank(std::string_view name, const Shape& shape, int least, int most = Shape::max_rank);

}  // namespace iron::kernels
