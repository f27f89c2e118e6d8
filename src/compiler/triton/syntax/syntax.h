// Triton's IR, TTIR, as its text has it.
#pragma once

#include <iron/error.h>

#include <map>
#include <memory>
#include <set>

#include "compiler/ir/function.h"

namespace iron::triton {

/// TTIR's integers have no sign. Here they are signed, and an `i1` is a boolean.
struct Type {
  DType dtype = i32;  ///< Of what it points to, if it is a pointer
  bool is_pointer = false;
  ir::Sides sides = {};          ///< None for a scalar
  std::string unsupported = {};  ///< Its text, if Iron has nothing like it
};

struct Operation;

struct Block {
  std::string label;
  std::vector<std::string> arguments;
  std::vector<Type> types;
  std::vector<Operation> operations;
};

using Region = std::vector<Block>;

struct Successor {
  std::string label;
  std::vector<std::string> operands;
};

/// Each op has its own syntax, which changes between versions. So the parser only sorts what is on
/// an op's line by kind, keeping the order of each.
struct Operation {
  std::string name;
  std::vector<std::string> results;
  std::vector<std::string> operands;
  std::vector<std::string> keywords;  ///< The word before each operand, or ""
  std::vector<std::string> bound;     ///< The values that come before a `=`
  std::vector<std::string> words;     ///< Keywords and literals
  std::vector<std::string> strings;
  std::map<std::string, std::string, std::less<>> attributes;  ///< A string's is unquoted
  std::vector<Type> types;
  std::vector<Region> regions;
  std::vector<Successor> successors;
  std::string symbol;
  std::string location;
  SourceLine line;  ///< In the author's Python, or else in the text

  /// Return an error that names this op and its line
  Error error(std::string_view problem) const;

  // These throw such an error if the op lacks the part.
  const Type& type(std::size_t place) const;
  const Type& last_type() const;
  const std::string& word(std::size_t place) const;
  const Region& region(std::size_t place) const;
  std::uint32_t natural(std::string_view key) const;
  std::vector<std::uint32_t> naturals(std::string_view key) const;

  /// Return "" if it is absent
  std::string_view attribute(std::string_view key) const;
  bool has_word(std::string_view wanted) const;
};

struct Module {
  std::vector<Operation> functions;
  std::shared_ptr<const std::set<std::string>> files;  ///< What its lines point into

  /// Return the one public function
  const Operation& kernel() const;

  /// Return the function that a `tt.call` names
  const Operation& callee(const Operation& call) const;
};

}  // namespace iron::triton
