#include "compiler/ir/print_format.h"

#include "support/errors.h"

namespace iron::ir {

std::vector<std::string> split_print_format(std::string_view format, SourceLine line) {
  std::vector<std::string> pieces(1);
  while (!format.empty()) {
    const bool is_brace = format[0] == '{' || format[0] == '}';
    if (format.starts_with("{}")) {
      pieces.emplace_back();
    } else if (!is_brace || format.starts_with("{{") || format.starts_with("}}")) {
      pieces.back() += format[0];
    } else {
      throw error_at(line, "a print takes only {{}} for a value: double a brace to print it");
    }
    format.remove_prefix(is_brace ? 2 : 1);
  }
  return pieces;
}

}  // namespace iron::ir
