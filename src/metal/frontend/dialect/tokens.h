// A whole translation unit's tokens after macro expansion, and the edits that make them C++.
#pragma once

#include <clang/Lex/Token.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringMap.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace clang {
class Preprocessor;
}

namespace iron::metal {

/// What directly encloses a token
enum class Enclosure : std::uint8_t {
  file,    ///< Nothing, a namespace or `extern "C"`
  record,  ///< The body of a struct, class or union
  block,   ///< Any other braces
  round,
  square,
};

/// Indices always refer to the tokens as they were lexed: edits show only in `edited()`. A new
/// token takes the location of the one beside it, so columns and macro backtraces stay exact.
class Tokens {
 public:
  /// Lex all of the main file
  explicit Tokens(clang::Preprocessor& preprocessor);

  std::size_t size() const { return entries_.size(); }

  /// Beyond either end, there is the end of the file.
  const clang::Token& operator[](std::size_t index) const { return at(index).token; }

  template <class... Kinds>
  bool is(std::size_t index, Kinds... kinds) const {
    return (at(index).token.is(kinds) || ...);
  }

  /// Whether it was spelt outside the standard library, and is not yet erased or replaced
  bool is_metal(std::size_t index) const { return at(index).is_metal; }

  bool is_erased(std::size_t index) const { return at(index).is_erased; }

  /// Return an identifier's or a keyword's name, or else ""
  std::string_view word(std::size_t index) const;
  std::string spelling(std::size_t index) const;

  Enclosure enclosure(std::size_t index) const { return at(index).enclosure; }
  bool is_at_declaration_level(std::size_t index) const {
    return enclosure(index) == Enclosure::file || enclosure(index) == Enclosure::record;
  }

  /// Return the bracket that opens what encloses a token, or `size()`
  std::size_t opener(std::size_t index) const { return at(index).opener; }

  /// Return the next index, or for an opening bracket the one after its partner
  std::size_t after(std::size_t index) const { return at(index).after; }

  /// Return the index after the `>` that closes this `<`, if the declaration has one
  std::optional<std::size_t> after_angles(std::size_t index) const;

  /// Return the first index from here that is not part of an attribute or of `alignas`
  std::size_t after_attributes(std::size_t index) const;

  /// Return the first token of the statement or declaration that directly holds this one
  std::size_t statement_start(std::size_t index) const;

  /// Return the token that starts at a location, if one does
  std::optional<std::size_t> index_at(clang::SourceLocation location) const;

  /// Return the lines that `#pragma METAL fp math_mode` makes honour NaN, as "FILE:LINE"
  std::set<std::string> lines_that_honour_nan() const;

  void insert_before(std::size_t index, std::string_view text);
  void insert_after(std::size_t index, std::string_view text);
  void replace(std::size_t index, std::string_view text);
  void erase(std::size_t begin, std::size_t end);

  void refuse(std::size_t index, const std::string& message) const;

  /// Return the tokens for the parser. They point into this object.
  std::vector<clang::Token> edited() const;

 private:
  struct Entry {
    clang::Token token;
    std::size_t opener = 0;
    std::size_t after = 0;
    Enclosure enclosure = Enclosure::file;
    bool is_metal = false;
    bool is_erased = false;
  };
  struct Edit {
    std::vector<clang::Token> before, instead, after;
  };

  const Entry& at(std::size_t index) const { return entries_[std::min(index, size() - 1)]; }
  void match_brackets();
  void find_enclosures();
  Enclosure enclosure_opened_by(std::size_t index) const;
  bool opens_record(std::size_t keyword, std::size_t brace) const;
  void append(std::vector<clang::Token>& to, std::size_t anchor, std::string_view text);

  clang::Preprocessor& preprocessor_;
  std::vector<Entry> entries_;
  llvm::DenseMap<clang::SourceLocation, std::size_t> indices_;
  std::map<std::size_t, bool> math_modes_;  // Whether NaN is honoured, by the token after a pragma.
  llvm::DenseMap<std::size_t, Edit> edits_;
  llvm::StringMap<std::vector<clang::Token>> snippets_;
};

}  // namespace iron::metal
