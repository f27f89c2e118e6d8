#pragma once

#include <unordered_map>

#include "compiler/triton/syntax/syntax.h"

namespace iron::triton {

/// Turns the text inside a `loc(...)` into the author's line
///
/// For an inlined call that is the callee's, unless the callee is part of Triton.
class Locations {
 public:
  void define(std::string alias, std::string text) { aliases_[std::move(alias)] = std::move(text); }

  std::optional<SourceLine> resolve(std::string_view text) { return resolve(text, 0); }

  std::shared_ptr<const std::set<std::string>> files() const { return files_; }

 private:
  std::optional<SourceLine> resolve(std::string_view text, unsigned depth);
  std::optional<SourceLine> resolve_alias(const std::string& alias, unsigned depth);

  std::unordered_map<std::string, std::string> aliases_;
  std::unordered_map<std::string, std::optional<SourceLine>> resolved_;
  std::shared_ptr<std::set<std::string>> files_ = std::make_shared<std::set<std::string>>();
};

}  // namespace iron::triton
