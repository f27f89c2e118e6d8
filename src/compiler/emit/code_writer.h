#pragma once

#include <iron/source_line.h>

#include <string>
#include <string_view>
#include <unordered_set>

#include "support/text.h"

namespace iron::emit {

/// Collects indented lines of C-family source
class CodeWriter {
 public:
  template <class... Arguments>
  void line(fmt::format_string<const Arguments&...> pattern, const Arguments&... arguments) {
    add(formatted(pattern, arguments...));
  }

  /// Add a line that ends in `{`, and indent what follows
  template <class... Arguments>
  void open(fmt::format_string<const Arguments&...> pattern, const Arguments&... arguments) {
    add(formatted(pattern, arguments...) + " {");
    ++depth_;
  }

  /// End a block with `}` and whatever follows it on the line
  void close(std::string_view rest = {});

  /// End a block and start the next, as in `} else {`
  void reopen(std::string_view keyword);

  /// Add `#line` if the next line would otherwise be taken for another of the author's
  void locate(SourceLine source) { wanted_ = source; }

  const std::string& text() const { return text_; }

 private:
  void add(const std::string& content);

  std::string text_;
  std::size_t depth_ = 0;
  SourceLine next_;
  SourceLine wanted_;
};

/// Return the identifiers in some source, but for members, comments and string literals
std::unordered_set<std::string> identifiers_in(std::string_view source);

}  // namespace iron::emit
