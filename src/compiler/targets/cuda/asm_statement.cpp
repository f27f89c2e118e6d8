#include "compiler/targets/cuda/asm_statement.h"

#include "compiler/scalar/inline_ptx.h"
#include "support/errors.h"
#include "support/parse.h"

namespace iron::emit {
namespace {

bool is_predicate(std::string_view constraint) { return constraint.ends_with('b'); }

// LLVM has `$0` or `${0}` where CUDA has `%0`, and each doubles its own sign to escape it.
std::string with_cuda_operands(std::string_view text, const std::vector<std::string>& constraints,
                               SourceLine line) {
  std::string spelt;
  for (std::size_t sign = text.find('$'); sign != std::string_view::npos; sign = text.find('$')) {
    spelt += replace_all(std::string(text.substr(0, sign)), "%", "%%");
    text.remove_prefix(sign + 1);
    if (text.starts_with('$')) {
      spelt += '$';
      text.remove_prefix(1);
      continue;
    }
    const bool is_braced = text.starts_with('{');
    const std::size_t end =
        std::min(is_braced ? text.find('}') : text.find_first_not_of("0123456789"), text.size());
    const std::string_view name = text.substr(0, end).substr(is_braced ? 1 : 0);
    const std::uint64_t number = parse_natural(name).value_or(constraints.size());
    if (number >= constraints.size()) {
      throw error_at(line, "inline assembly names ${}, and has {}", name.substr(0, 20),
                     counted(constraints.size(), "register"));
    }
    spelt += formatted("{}{}", is_predicate(constraints[number]) ? "iron_predicate" : "%", number);
    text.remove_prefix(std::min(end + (is_braced ? 1 : 0), text.size()));
  }
  return spelt + replace_all(std::string(text), "%", "%%");
}

}  // namespace

std::string asm_statement(const ir::Op& op, const Expressions& results,
                          const Expressions& operands) {
  const auto ptx = passes::InlinePtx::of(op);
  std::vector<std::string> constraints = ptx.registers();
  if (constraints.size() != results.size() + operands.size())
    throw error_at(op.line, "inline assembly needs a constraint for each register");
  std::string text = with_cuda_operands(ptx.text, constraints, op.line);
  std::vector<std::string> outputs;
  std::vector<std::string> inputs;
  for (std::size_t k = 0; k < constraints.size(); ++k) {
    const bool is_output = k < results.size();
    std::string& constraint = constraints[k];
    // CUDA has no constraint for a byte or for a predicate.
    if (constraint.ends_with('c')) constraint.back() = 'h';
    if (is_predicate(constraint)) {
      constraint = is_output ? "=&r" : "r";
      text =
          is_output
              ? formatted(
                    "{{ .reg .pred iron_predicate{0};\n{1}\nselp.u32 %{0}, 1, 0, iron_predicate{0}; }}",
                    k, text)
              : formatted(
                    "{{ .reg .pred iron_predicate{0}; setp.ne.u32 iron_predicate{0}, %{0}, 0;\n{1}\n}}",
                    k, text);
    }
    const Expression& value = is_output ? results[k] : operands[k - results.size()];
    (is_output ? outputs : inputs).push_back(call(c_string_literal(constraint), {value}).text);
  }
  const bool touches_memory =
      !ptx.is_pure || ptx.constraints.find("~{memory}") != std::string::npos;
  return formatted("asm{}({} : {} : {}{})", ptx.is_pure ? "" : " volatile", c_string_literal(text),
                   join(outputs), join(inputs), touches_memory ? R"( : "memory")" : "");
}

}  // namespace iron::emit
