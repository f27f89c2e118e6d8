#include "plan/setups.h"

#include <algorithm>

#include "plan/staging.h"

namespace iron::kernels {
namespace {

using Role = Plan::Role;

template <class Setup>
void label(Setup& setup, const Shape& shape) {
  if (shape.rank() == 2) setup.shape({shape[0], shape[1]});
  if (shape.rank() == 3) setup.shape({shape[0], shape[1], shape[2]});
  if (shape.rank() == 4) setup.shape({shape[0], shape[1], shape[2], shape[3]});
  if (shape.rank() < 2 || shape.rank() > 4) setup.shape({shape.volume()});
}

template <class Setup>
Setup launches_of(const Plan& plan) {
  if (plan.launches().empty()) refuse("the plan launches nothing");
  Setup setup(plan.launches().front().kernel);
  for (const Plan::Launch& launch : plan.launches()) {
    if (&launch != &plan.launches().front()) setup.then(launch.kernel);
    setup.grid(launch.grid);
    for (const auto& [name, value] : launch.constants.entries()) setup.constant(name, value);
    int index = 0;
    for (const Plan::Binding& binding : launch.arguments) {
      if (binding.number) setup.constant(index, *binding.number);
      if (!binding.operand.empty()) {
        const DType dtype = plan.operands()[plan.place_of(binding.operand)].dtype;
        setup.view(index, binding.operand, binding.first * size_of(dtype));
      }
      ++index;
    }
  }
  label(setup, plan.operands().front().shape);
  return setup;
}

template <class Buffers>
void check_declared(const Plan& plan, const Buffers& buffers) {
  for (const BufferSource& buffer : buffers) {
    const Plan::Operand& operand = plan.operands()[plan.place_of(buffer.name())];
    require_dtype(operand.name, buffer.dtype(), {operand.dtype});
    if (buffer.size() == operand.shape.volume()) continue;
    refuse(operand.name + " has the shape " + to_string(operand.shape) + " in the plan, and " +
           std::to_string(buffer.size()) + " elements here");
  }
}

template <class Buffers>
bool has(const Buffers& buffers, const std::string& name) {
  return std::ranges::find(buffers, name, &BufferSource::name) != buffers.end();
}

// Returns the memory of a tensor that has these elements. Its gaps hold what no result should.
TestBuffer as_stored(const Plan& plan, const TestBuffer& elements) {
  const Layout layout = plan.stored_layout(elements.name());
  if (layout.is_packed()) return elements;
  std::vector<double> memory(layout.span(), 999);
  const std::vector<double> values = elements.values();
  for (std::size_t i = 0; i < values.size(); ++i) {
    auto place = static_cast<std::int64_t>(layout.first());
    std::size_t rest = i;
    for (int axis = layout.shape.rank() - 1; axis >= 0; rest /= layout.shape[axis--])
      place += static_cast<std::int64_t>(rest % layout.shape[axis]) * layout.strides[axis];
    memory[static_cast<std::size_t>(place)] = values[i];
  }
  return TestBuffer::from_values(elements.name(), memory, elements.dtype());
}

// Returns what a test's input starts in: the output that is the same tensor, or else itself.
std::string holder_of(const Plan& plan, const std::string& input) {
  const auto found = std::ranges::find(plan.layouts().pairs, input, &Layouts::Pair::name);
  return found == plan.layouts().pairs.end() ? input : found->other;
}

}  // namespace

TestSetup test_of(const Plan& plan, const std::vector<TestBuffer>& inputs,
                  const std::vector<TestBuffer>& outputs) {
  check_declared(plan, inputs);
  check_declared(plan, outputs);
  for (const Plan::Operand& operand : plan.operands()) {
    const bool is_written = operand.role == Role::output || operand.role == Role::updated;
    if (is_written && !has(outputs, operand.name))
      refuse("the test expects nothing of " + operand.name);
  }
  const Plan staged = with_staging(plan, current_device());
  auto setup = launches_of<TestSetup>(staged);
  std::vector<TestBuffer> starts;
  for (const TestBuffer& input : inputs)
    starts.push_back(as_stored(plan, input).rename(holder_of(plan, input.name())));
  for (const TestBuffer& output : outputs) {
    const TestBuffer expected = as_stored(plan, output);
    setup.expected(expected);
    if (expected.size() > output.size() && !has(starts, output.name()))
      starts.push_back(
          as_stored(plan, TestBuffer::random(output.name(), output.size(), output.dtype())));
  }
  for (const TestBuffer& start : starts) setup.input(start);
  for (const auto& [name, shape, dtype, role, is_taken, in_place] : staged.operands()) {
    if (role == Role::scratch) setup.input(TestBuffer::random(name, shape.volume(), dtype));
    if (role == Role::counters) {
      const auto zeros = TestBuffer::zeros(name, shape.volume(), dtype);
      setup.input(zeros).expected(zeros);
    }
  }
  return setup;
}

BenchSetup bench_of(const Plan& plan, const std::vector<BenchBuffer>& chosen) {
  check_declared(plan, chosen);
  auto setup = launches_of<BenchSetup>(plan);
  for (const BenchBuffer& buffer : chosen) setup.buffer(buffer);
  std::uint64_t bytes = 0;
  for (const Plan::Operand& operand : plan.operands()) {
    const auto& [name, shape, dtype, role, is_taken, in_place] = operand;
    if (operand.is_callers())
      bytes += shape.volume() * size_of(dtype) * (role == Role::updated ? 2 : 1);
    if (has(chosen, name)) continue;
    const bool is_read = role == Role::input || role == Role::updated;
    const auto buffer = (is_read ? BenchBuffer::random : BenchBuffer::zeros)(
        name, plan.stored_layout(name).span(), dtype);
    setup.buffer(role == Role::output || role == Role::updated ? buffer.output() : buffer);
  }
  setup.bytes_moved(bytes);
  return setup;
}

}  // namespace iron::kernels
