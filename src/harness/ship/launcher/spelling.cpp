#include "harness/ship/launcher/spelling.h"

#include "compiler/emit/names.h"
#include "harness/ship/launcher/launcher.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron::runner::launcher {
namespace {

constexpr std::size_t longest_text =
    300;  // A message must fit `iron_error`, with its surroundings.

bool is_digit(char c) { return c >= '0' && c <= '9'; }

}  // namespace

std::string identifier_part(std::string_view text) {
  std::string part;
  for (const char c : text) {
    const bool is_plain =
        is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    part += is_plain ? std::string(1, c) : formatted("x{:02x}", static_cast<unsigned char>(c));
  }
  return part;
}

std::string name_for(std::string_view prefix, std::string_view entry) {
  if (identifier_part(prefix) != prefix || (!prefix.empty() && is_digit(prefix.front())))
    throw usage_error("--prefix takes the start of a C name, such as my_, and not '{}'", prefix);
  return std::string(prefix) + emit::ascii_identifier(entry);
}

std::string literal(std::string_view text) {
  if (text.size() <= longest_text) return c_string_literal(text);
  return c_string_literal(formatted("{}...", text.substr(0, longest_text)));
}

std::string c_type(const abi::Parameter& parameter) {
  if (parameter.is_tensor) return "iron_buffer";
  if (is_float(parameter.dtype)) return parameter.dtype == DType::f64 ? "double" : "float";
  if (parameter.dtype == boolean) return "int";
  return formatted("{}int{}_t", is_signed_integer(parameter.dtype) ? "" : "u",
                   8 * size_of(parameter.dtype));
}

std::string launch_signature(const std::string& name, const abi::LaunchPlan& plan,
                             const std::vector<std::string>& labels, bool with_workspace) {
  std::string text = formatted(
      "int {0}_launch{1}(\n    const {0}_kernel* kernel, iron_grid grid, iron_stream stream,{2}\n",
      name, with_workspace ? "_with_workspace" : "",
      with_workspace ? " iron_buffer workspace," : "");
  for (std::size_t k = 0; k < plan.parameters.size(); ++k)
    text += formatted("    {} {},\n", c_type(plan.parameters[k]), labels[k]);
  return text + "    iron_error* error)";
}

}  // namespace iron::runner::launcher
