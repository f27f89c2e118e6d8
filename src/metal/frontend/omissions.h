// Declarations that name something which Iron lacks, such as a helper of a fragment function.
//
// Each is left out of the next parse, and so are those that then miss it. Only a kernel that needs
// one is refused.
#pragma once

#include <clang/Basic/SourceLocation.h>

#include <map>
#include <optional>
#include <set>
#include <string>

namespace clang {
class StoredDiagnostic;
}

namespace iron::metal {

class Tokens;

class Omissions {
 public:
  /// Erase those learnt so far. The tokens must last as long as errors come.
  void apply(Tokens& tokens);

  /// Return the refusal, if clang only missed a name that Iron lacks or has left out
  std::optional<std::string> refusal_behind(const clang::StoredDiagnostic& error) const;

  /// Learn from an error. Return whether the next parse will be without it.
  bool learn(const clang::StoredDiagnostic& error);

  bool has_unapplied() const { return spans_.size() > applied_; }

 private:
  const Tokens* tokens_ = nullptr;
  std::set<std::pair<std::size_t, std::size_t>> spans_;
  std::size_t applied_ = 0;
  std::map<std::string, std::string> refusals_;  // By the name of what was left out.
};

}  // namespace iron::metal
