#include "compiler/scalar/inline_ptx.h"

#include <algorithm>

#include "support/errors.h"
#include "support/numbers.h"
#include "support/parse.h"

namespace iron::passes {
namespace {

using namespace ir;

constexpr std::size_t max_ptx_pack = 256;

/// Some elements of an operand or a result, which lie in one register
struct PtxRegister {
  std::size_t value;
  std::size_t first;
  std::size_t count;
  DType dtype = u32;  ///< Of the register
  bool is_immediate = false;
};

// A predicate, `b`, comes and goes in a word.
DType register_dtype(std::string_view constraint, SourceLine line) {
  if (constraint == "c" || constraint == "h") return u16;
  if (constraint == "r" || constraint == "b") return u32;
  if (constraint == "l" || constraint == "n") return u64;
  if (constraint == "f") return f32;
  if (constraint == "d") return f64;
  throw error_at(line,
                 "inline assembly has the constraint '{}': Iron knows b, c, h, r, l, f, d and n",
                 constraint);
}

void add_registers(std::vector<PtxRegister>& registers, const std::vector<DType>& dtypes,
                   std::size_t pack) {
  for (std::size_t value = 0; value < dtypes.size(); ++value) {
    const std::size_t count = std::clamp<std::size_t>(32 / bit_width(dtypes[value]), 1, pack);
    for (std::size_t first = 0; first < pack; first += count)
      registers.push_back({value, first, std::min(count, pack - first)});
  }
}

/// The registers of the results, and then those of the operands
class PtxRegisters {
 public:
  PtxRegisters(const InlinePtx& ptx, const std::vector<DType>& operands,
               const std::vector<DType>& results, SourceLine line) {
    if (ptx.pack == 0 || ptx.pack > max_ptx_pack)
      throw error_at(line, "inline assembly takes a pack of 1 to {}, not {}", max_ptx_pack,
                     ptx.pack);
    add_registers(all_, results, ptx.pack);
    outputs_ = all_.size();
    add_registers(all_, operands, ptx.pack);
    const std::vector<std::string> constraints = ptx.registers();
    const auto is_output = [](const std::string& one) { return one.starts_with('='); };
    if (constraints.size() != all_.size() ||
        std::ranges::count_if(constraints, is_output) != static_cast<std::ptrdiff_t>(outputs_) ||
        !std::ranges::is_partitioned(constraints, is_output)) {
      throw error_at(line, "inline assembly has the constraints '{}', and needs {} and then {}",
                     ptx.constraints, counted(outputs_, "output"),
                     counted(all_.size() - outputs_, "input"));
    }
    for (std::size_t k = 0; k < all_.size(); ++k) {
      constrain(k, constraints[k], line);
      const DType element = (k < outputs_ ? results : operands)[all_[k].value];
      if (all_[k].count * bit_width(element) <= bit_width(all_[k].dtype)) continue;
      throw error_at(line, "inline assembly's ${} holds {} of {}, which do not fit in '{}'", k,
                     counted(all_[k].count, "element"), to_string(element), constraints[k]);
    }
  }

  std::span<const PtxRegister> outputs() const { return std::span(all_).first(outputs_); }
  std::span<const PtxRegister> inputs() const { return std::span(all_).subspan(outputs_); }

 private:
  void constrain(std::size_t k, std::string_view constraint, SourceLine line) {
    if (k < outputs_) constraint.remove_prefix(constraint.starts_with("=&") ? 2 : 1);
    const std::uint64_t tied = parse_natural(constraint).value_or(outputs_);
    all_[k].dtype =
        k >= outputs_ && tied < outputs_ ? all_[tied].dtype : register_dtype(constraint, line);
    all_[k].is_immediate = constraint == "n";
  }

  std::vector<PtxRegister> all_;
  std::size_t outputs_ = 0;
};

// Elements that a thread lacks are zeros.
ValueId fill_register(Builder& builder, const PtxRegister& place, const Values& elements) {
  const DType element = builder.dtype(elements[0]);
  if (place.is_immediate) return builder.cast(elements[0], is_float(element) ? element : i64);
  const DType word = unsigned_dtype(place.dtype);
  ValueId bits = builder.constant(word, 0);
  for (std::size_t k = 0; k < place.count && place.first + k < elements.size(); ++k) {
    ValueId one = elements[place.first + k];
    if (element != boolean) one = builder.bit_cast(one, unsigned_dtype(element));
    one = builder.apply(Opcode::shl, builder.cast(one, word), k * bit_width(element));
    bits = builder.apply(Opcode::bit_or, {bits, one});
  }
  return builder.bit_cast(bits, place.dtype);
}

ValueId element_of_register(Builder& builder, ValueId held, std::size_t k, DType element) {
  const ValueId bits =
      builder.apply(Opcode::shr, builder.bit_cast(held, unsigned_dtype(builder.dtype(held))),
                    k * bit_width(element));
  if (element == boolean) return builder.cast(builder.apply(Opcode::bit_and, bits, 1), boolean);
  return builder.bit_cast(builder.cast(bits, unsigned_dtype(element)), element);
}

Op ptx_op(const InlinePtx& ptx, std::size_t length) {
  return {.code = Opcode::inline_ptx,
          .attributes = {.length = length, .is_volatile = !ptx.is_pure},
          .text = replace_all(ptx.constraints, "\n", " ") + '\n' + ptx.text};
}

}  // namespace

InlinePtx InlinePtx::of(const Op& op) {
  const std::size_t end = op.text.find('\n');
  return {op.text.substr(end + 1), op.text.substr(0, end), op.attributes.length,
          !op.attributes.is_volatile};
}

std::vector<std::string> InlinePtx::registers() const {
  std::vector<std::string> found;
  for (const std::string& part : split(constraints, ',')) {
    if (!trim(part).empty() && !trim(part).starts_with('~')) found.emplace_back(trim(part));
  }
  return found;
}

Values add_inline_ptx(Builder& builder, const InlinePtx& ptx, const Values& operands,
                      const std::vector<DType>& results, Shape shape) {
  std::vector<DType> dtypes;
  std::vector<Values> elements;
  for (const ValueId operand : operands) {
    dtypes.push_back(builder.dtype(operand));
    elements.push_back({operand});
  }
  const PtxRegisters checked(ptx, dtypes, results, builder.line());
  Values made;
  if (shape.rows == 0) {
    for (const Values& result : ptx_on_elements(builder, ptx, elements, results))
      made.push_back(result[0]);
    return made;
  }
  for (const DType dtype : results) made.push_back(builder.new_value({dtype, Space::none, shape}));
  Op op = ptx_op(ptx, ptx.pack);
  op.operands = operands;
  op.results = made;
  builder.append(std::move(op));
  return made;
}

std::vector<Values> ptx_on_elements(Builder& builder, const InlinePtx& ptx,
                                    const std::vector<Values>& operands,
                                    const std::vector<DType>& results) {
  std::vector<DType> dtypes;
  dtypes.reserve(operands.size());
  for (const Values& elements : operands) dtypes.push_back(builder.dtype(elements[0]));
  const PtxRegisters registers(ptx, dtypes, results, builder.line());
  Op op = ptx_op(ptx, 0);
  for (const PtxRegister& input : registers.inputs())
    op.operands.push_back(fill_register(builder, input, operands[input.value]));
  for (const PtxRegister& output : registers.outputs())
    op.results.push_back(builder.new_value({output.dtype}));
  const Values held = op.results;
  builder.append(std::move(op));
  std::vector<Values> elements(results.size());
  for (std::size_t place = 0; place < held.size(); ++place) {
    const PtxRegister& output = registers.outputs()[place];
    for (std::size_t k = 0; k < output.count; ++k)
      elements[output.value].push_back(
          element_of_register(builder, held[place], k, results[output.value]));
  }
  return elements;
}

Error ptx_refusal(const Op& op) {
  return error_at(op.line, "inline assembly is PTX, which runs only on the device cuda");
}

}  // namespace iron::passes
