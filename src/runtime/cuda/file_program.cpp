#include "runtime/cuda/file_program.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "support/errors.h"

namespace iron::device::cuda {
namespace {

constexpr std::size_t max_parameters = 256;
constexpr std::size_t max_parameter_bytes = 4096;

// Kernels move and swap the bits of any type through pointers to bytes and to integers.
bool may_point_to(const Input& input, DType dtype) {
  return !input.dtype || input.dtype == dtype || !is_float(*input.dtype) || dtype == u8;
}

// Returns what is wrong with the argument, as the end of a sentence about its input, or "".
std::string mistake(const Input& input, const Argument& argument) {
  if (input.is_pointer) {
    const auto& buffer = argument.buffer();
    if (!buffer) return "is a pointer, and needs a buffer";
    if (may_point_to(input, buffer->dtype())) return "";
    return formatted("points to {}, and its buffer holds {}", to_string(input.dtype.value_or(u8)),
                     to_string(buffer->dtype()));
  }
  const auto& number = argument.number();
  if (!number) return "is a scalar, and needs a number";
  if (!input.dtype || number->fits(*input.dtype)) return "";
  return formatted("is {}, which cannot hold {}", to_string(*input.dtype), number->to_string());
}

std::uint64_t bits_for(const Input& input, const Argument& argument) {
  if (const auto& buffer = argument.buffer()) return std::bit_cast<std::uintptr_t>(buffer->data());
  const ConstValue number = argument.number().value_or(0);
  return input.dtype ? number.bits(*input.dtype) : std::bit_cast<std::uint64_t>(number.to_double());
}

}  // namespace

FileProgram::FileProgram(FileKernel kernel, std::shared_ptr<const Context> context)
    : kernel_(std::move(kernel)),
      context_(std::move(context)),
      function_(context_->load_function(kernel_.cubin, kernel_.symbol)),
      max_threads_(context_->attribute_of(function_.get(), function_max_threads)),
      max_shared_bytes_(context_->gpu().attribute(Attribute::max_shared_bytes) -
                        context_->attribute_of(function_.get(), function_static_shared_bytes)) {
  for (const std::size_t bytes : kernel_.parameter_bytes) {
    offsets_.push_back(total_bytes_);
    total_bytes_ += bytes;
  }
  if (offsets_.size() > max_parameters || total_bytes_ > max_parameter_bytes) {
    throw usage_error("{} takes {} parameters of {} bytes, and the limits are {} and {}",
                      kernel_.name, offsets_.size(), total_bytes_, max_parameters,
                      max_parameter_bytes);
  }
  const Context::Scope scope(*context_);
  Driver::get().set_function_attribute(function_.get(), function_max_dynamic_shared_bytes,
                                       static_cast<int>(max_shared_bytes_));
}

std::size_t FileProgram::shared_bytes(std::span<const Argument> arguments) const {
  if (arguments.size() == kernel_.inputs.size()) return 0;
  return arguments.back().threadgroup_bytes().value_or(ThreadgroupBytes()).value;
}

void FileProgram::check(const Grid& grid, std::span<const Argument> arguments) const {
  const std::vector<Input>& inputs = kernel_.inputs;
  const bool has_length = arguments.size() == inputs.size() + 1 &&
                          (arguments.back().threadgroup_bytes() || arguments.back().is_empty());
  if (arguments.size() != inputs.size() && !has_length) {
    std::vector<std::string> names;
    for (const Input& input : inputs) names.push_back(input.name);
    throw usage_error("{} takes {} ({}), and was given {}", kernel_.name,
                      counted(names.size(), "argument"), join(names), arguments.size());
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (const std::string problem = mistake(inputs[i], arguments[i]); !problem.empty())
      throw usage_error("{}: '{}' {}", kernel_.name, inputs[i].name, problem);
  }
  if (grid.has_partial_groups()) {
    throw usage_error("{}: CUDA launches whole groups, and {} threads are not whole groups of {}",
                      kernel_.name, to_string(grid.thread_count()), to_string(grid.group_size()));
  }
  if (grid.group_size().volume() > max_threads_) {
    throw usage_error("{} can have {} threads in a group, and this grid's groups are {}",
                      kernel_.name, max_threads_, to_string(grid.group_size()));
  }
  if (shared_bytes(arguments) > max_shared_bytes_) {
    throw usage_error("{} is given {} bytes of shared memory, and this GPU leaves it {}",
                      kernel_.name, shared_bytes(arguments), max_shared_bytes_);
  }
}

void FileProgram::launch(const Grid& grid, std::span<const Argument> arguments,
                         Stream stream) const {
  check(grid, arguments);
  std::array<std::byte, max_parameter_bytes> bytes;
  std::array<void*, max_parameters> values;
  std::fill_n(bytes.begin(), total_bytes_, std::byte{});
  for (std::size_t k = 0; k < offsets_.size(); ++k) values[k] = &bytes[offsets_[k]];
  for (std::size_t i = 0; i < kernel_.inputs.size(); ++i) {
    const Input& input = kernel_.inputs[i];
    const std::uint64_t bits = bits_for(input, arguments[i]);  // A narrower type is the low bytes.
    std::memcpy(&bytes[offsets_[input.parameter] + input.offset], &bits, input.bytes);
  }
  const auto narrow = [](std::uint64_t size) { return static_cast<unsigned>(size); };
  const Dim3 groups = grid.group_count();
  const Dim3 group = grid.group_size();
  const Context::Scope scope(*context_);
  Driver::get().launch(function_.get(), narrow(groups.x), narrow(groups.y), narrow(groups.z),
                       narrow(group.x), narrow(group.y), narrow(group.z),
                       narrow(shared_bytes(arguments)), stream.native(), values.data(), nullptr);
}

}  // namespace iron::device::cuda
