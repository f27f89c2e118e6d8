// Metal that only types can tell from C++: a conversion between half and bfloat, a `?:` over
// objects in different address spaces, and a member bound in the space of its object. Tokens do not
// show these, but clang's errors do. So the operands that it complains of are wrapped in the
// helpers of stdlib/iron/dialect.h, and the file is parsed again. Code that needs no repair is left
// as it was written.
#pragma once

#include <clang/Basic/SourceLocation.h>

#include <set>
#include <string>
#include <tuple>

namespace clang {
class Diagnostic;
}

namespace iron::metal {

class Tokens;

class Repairs {
 public:
  /// Learn from an error. Return whether the next parse will be without it.
  bool learn(const clang::Diagnostic& error);

  /// Wrap the operands learnt so far. The same source lexes to the same locations every time.
  void apply(Tokens& tokens);

  bool has_unapplied() const { return operands_.size() > applied_.size(); }

 private:
  /// Its first token, its last token, and the helper
  using Operand = std::tuple<clang::SourceLocation, clang::SourceLocation, std::string>;

  bool add(clang::SourceRange range, const std::string& helper);

  std::set<Operand> operands_;
  std::set<Operand> applied_;
};

}  // namespace iron::metal
