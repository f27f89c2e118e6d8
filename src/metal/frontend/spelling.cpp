#include "metal/frontend/spelling.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Regex.h>

#include <array>
#include <utility>
#include <vector>

namespace iron::metal {
namespace {

// In order. Each is repeated until it no longer matches, so none may match its own result.
constexpr std::array<std::pair<const char*, const char*>, 20> rules = {{
    {R"(__attribute__\(\(address_space\(1\)\)\))", "device"},
    {R"(__attribute__\(\(address_space\(3\)\)\))", "threadgroup"},
    {R"(__attribute__\(\(address_space\(4\)\)\))", "constant"},
    {"const (volatile )?constant", R"(\1constant)"},
    {"address space '1'", "device memory"},
    {"address space '3'", "threadgroup memory"},
    {"address space '4'", "constant memory"},
    {"generic address space", "thread memory"},
    {"_Float16", "half"},
    {"__bf16", "bfloat"},
    {"unsigned (char|short|int|long)", R"(u\1)"},
    {"metal::|__iron::", ""},
    {R"(vector<([a-z]+) ?\[([0-9]+)\](, false)?>)", R"(\1\2)"},
    {R"(vector<([a-z]+) ?\[([0-9]+)\], true>)", R"(packed_\1\2)"},
    {"([^_]|^)matrix<([a-z]+), ([0-9]), ([0-9])>", R"(\1\2\3x\4)"},
    {"(constant [^'(),*&]+) const([ ',)]|$)", R"(\1\2)"},
    {"((device|threadgroup) [^'(),*&]+) const([ ',)]|$)", R"(const \1\3)"},
    {"const const ", "const "},
    {R"(('[^']+') \(aka \1\))", R"(\1)"},
    {"^automatic variable qualified with an address space",
     "a local variable cannot be in device memory, or take its address space from a type's name"},
}};

}  // namespace

std::string with_metal_spellings(std::string text) {
  static const auto compiled = [] {
    std::vector<std::pair<llvm::Regex, llvm::StringRef>> list;
    for (const auto& [pattern, replacement] : rules)
      list.emplace_back(llvm::Regex(pattern), replacement);
    return list;
  }();
  for (const auto& [regex, replacement] : compiled)
    while (regex.match(text)) text = regex.sub(replacement, text);
  return text;
}

}  // namespace iron::metal
