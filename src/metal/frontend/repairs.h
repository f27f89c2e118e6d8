// Metal that only types can tell from C++: a cast between half and bfloat, a `?:` over
// objects in different address spaces, and a member that is bound in the space of its object.
//
// Tokens do not show these, but clang's errors do. So the operands that it complains of are wrapped
// in the helpers of stdlib/iron/dialect.h, and the file is parsed again. Code that needs no repair
// is left as it was written.
#pragma once

#include <clang/Basic/SourceLocation.h>

#include <map>
#include <string>
#include <tuple>

#include "metal/frontend/omissions.h"

namespace clang {
class Diagnostic;
}

namespace iron::metal {

class Tokens;

class Repairs {
 public:
  /// Learn from an error. Return whether the next parse will be without it.
  bool learn(const clang::Diagnostic& error);

  /// Learn from a note on the last error
  void learn_from_note(const clang::Diagnostic& note);

  /// Wrap the operands learnt so far. The same source lexes to the same locations every time.
  void apply(Tokens& tokens);

  bool has_unapplied() const {
    return helpers_.size() > applied_.size() || omissions_.has_unapplied();
  }

  Omissions& omissions() { return omissions_; }

 private:
  /// The tokens from `first` to `last`, or else an argument of the function named at `first`
  struct Operand {
    clang::SourceLocation first;
    clang::SourceLocation last;
    unsigned argument = 0;  ///< From 1

    bool operator<(const Operand& other) const {
      return std::tie(first, last, argument) < std::tie(other.first, other.last, other.argument);
    }
  };

  bool add(const Operand& operand, const std::string& helper);

  std::map<Operand, std::string> helpers_;
  std::map<Operand, std::string> applied_;
  clang::SourceLocation last_error_;
  Omissions omissions_;
};

}  // namespace iron::metal
