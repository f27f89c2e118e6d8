#include "compiler/trace/tracer.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "compiler/trace/literals.h"
#include "support/errors.h"

namespace iron::dsl {
namespace {

thread_local Tracer* current = nullptr;
std::atomic<std::uint32_t> traces_begun;

ir::Signature signature_of(const Kernel& kernel, const std::vector<Parameter>& parameters) {
  ir::Signature signature;
  signature.name = kernel.entry_name();
  signature.line = detail::Access::definition(kernel).line;
  for (const Parameter& parameter : parameters) {
    if (parameter.kind == ParameterKind::constant) continue;
    signature.parameters.push_back({parameter.name, parameter.dtype});
  }
  if (signature.parameters.size() > ir::max_parameters) {
    throw error_at(signature.line, "{} has more than {} tensors and scalars", kernel.name(),
                   ir::max_parameters);
  }
  return signature;
}

std::vector<ir::Type> types_of(const std::vector<Parameter>& parameters) {
  std::vector<ir::Type> types;
  for (const auto& [name, kind, dtype] : parameters) {
    if (kind == ParameterKind::constant) continue;
    types.push_back({dtype, kind == ParameterKind::tensor ? ir::Space::device : ir::Space::none});
  }
  return types;
}

}  // namespace

Tracer::Tracer(const Kernel& kernel, const Constants& constants, Transcriber transcriber)
    : Tracer(kernel, constants, parameters_of(kernel), std::move(transcriber)) {}

Tracer::Tracer(const Kernel& kernel, const Constants& constants, std::vector<Parameter> parameters,
               Transcriber transcriber)
    : Builder(signature_of(kernel, parameters), types_of(parameters)),
      outer_(std::exchange(current, this)),
      serial_(++traces_begun),
      constants_(&constants),
      parameters_(std::move(parameters)),
      transcriber_(std::move(transcriber)) {}

Tracer::~Tracer() { current = outer_; }

Tracer* Tracer::active() noexcept { return current; }

Tracer& Tracer::at(SourceLine line) {
  if (current == nullptr) {
    throw error_at(line, "the DSL works only inside an IRON_KERNEL, or a function that one calls");
  }
  if (!current->deferred_error_.empty()) throw Error(Error::Kind::usage, current->deferred_error_);
  if (line.line != 0) current->set_line(line);
  return *current;
}

Handle Tracer::handle(ir::ValueId value) {
  scope_of_.resize(target().values.size());
  if (!target().is_constant(value) && !target().is_parameter(value)) scope_of_[value] = scope();
  return {serial_, value, line()};
}

ir::ValueId Tracer::use(Handle handle) const {
  if (handle.trace != serial_) {
    throw error_at(
        line(),
        "this value was made at {} in another trace of a kernel, and cannot be kept from one to the next",
        to_string(handle.line));
  }
  if (!scope_is_open_[scope_of_[handle.id]]) {
    throw error_at(
        line(),
        "this value was made at {}, inside a traced block that has ended: declare a Value before the block, and assign to it",
        to_string(handle.line));
  }
  return handle.id;
}

Handle Tracer::parameter(std::size_t place) {
  const auto before = std::span(parameters_).first(place);
  const auto constants = std::ranges::count(before, ParameterKind::constant, &Parameter::kind);
  return handle(static_cast<ir::ValueId>(place - static_cast<std::size_t>(constants)));
}

bool Tracer::has_constant(std::size_t place) const {
  return constants_->find(parameters_.at(place).name) != nullptr;
}

ConstValue Tracer::constant_parameter(std::size_t place) const {
  const Parameter& parameter = parameters_.at(place);
  const ConstValue* value = constants_->find(parameter.name);
  if (value == nullptr) {
    throw MissingConstant(
        formatted("{} needs a value for the constant '{}'", target().name, parameter.name));
  }
  if (!value->fits(parameter.dtype)) {
    throw usage_error("the constant '{}' of {} is {}, which cannot hold {}", parameter.name,
                      target().name, to_string(parameter.dtype), value->to_string());
  }
  return *value;
}

ir::ValueId Tracer::literal(DType dtype, ConstValue number) {
  if (holds(dtype, number)) return constant(dtype, number.bits(dtype));
  // A value of its own, since other numbers have the same bits.
  const ir::ValueId value = new_value({dtype});
  target().values[value] = {{dtype}, true, number.bits(dtype)};
  recording_.literals.emplace(value, number);
  return value;
}

std::optional<ConstValue> Tracer::unheld_literal(ir::ValueId value) const {
  const auto found = recording_.literals.find(value);
  return found == recording_.literals.end() ? std::nullopt : std::optional(found->second);
}

ir::ValueId Tracer::declare(ir::ValueId initial) {
  return recording_.variables.emplace_back(variable(initial));
}

ir::ValueId Tracer::declare_array(ir::Type type, std::size_t length) {
  const ir::ValueId array = alloc(type, length);
  array_lengths_[array] = length;
  return array;
}

std::optional<std::size_t> Tracer::length_of(ir::ValueId array) const {
  const auto found = array_lengths_.find(array);
  return found == array_lengths_.end() ? std::nullopt : std::optional(found->second);
}

std::size_t Tracer::new_scope() {
  scope_is_open_.push_back(true);
  return scope_is_open_.size() - 1;
}

void Tracer::open(ir::Opcode code, ir::Values operands, ir::Values arguments) {
  transcriber_.name(arguments);
  open_block(std::move(arguments));
  open_.push_back({{.code = code, .operands = std::move(operands), .line = line()}, new_scope()});
}

void Tracer::end_block() {
  auto& [op, scope] = open_.back();
  const bool repeats = op.code == ir::Opcode::loop;
  op.blocks.push_back(close_block(repeats ? ir::Values{constant(boolean, 1)} : ir::Values()));
  scope_is_open_[scope] = false;
}

void Tracer::open_else() {
  end_block();
  open_block();
  open_.back().scope = new_scope();
}

void Tracer::close() {
  end_block();
  ir::Op op = std::move(open_.back().op);
  open_.pop_back();
  if (op.code == ir::Opcode::if_else) {
    op.blocks.resize(2);
    // A native `continue` looks just like reaching the end of the block, so this is its only sign.
    if (op.blocks[0].ops.empty() && op.blocks[1].ops.empty()) {
      warnings_.push_back(formatted(
          "{}: this IRON_IF does nothing. If it holds a native `continue`, write IRON_CONTINUE",
          to_string(op.line)));
    }
  }
  set_line(op.line);
  append(std::move(op));
}

bool Tracer::enter_body() {
  const ir::Op& op = open_.back().op;
  return transcriber_.enter_body(op.line, ir::is_loop(op.code));
}

bool Tracer::is_in_loop() const {
  return std::ranges::any_of(open_, [](const OpenOp& open) { return ir::is_loop(open.op.code); });
}

void Tracer::defer_error(std::string message) {
  if (deferred_error_.empty()) deferred_error_ = std::move(message);
}

void Tracer::append(ir::Op op) {
  statements_.note_inputs(op);
  transcriber_.note(target(), op);
  if (!transcriber_.is_comparing()) Builder::append(std::move(op));
}

Recording Tracer::conclude() {
  at({});
  recording_.function = finish();
  return std::move(recording_);
}

}  // namespace iron::dsl
