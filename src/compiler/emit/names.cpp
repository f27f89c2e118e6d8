#include "compiler/emit/names.h"

#include <algorithm>
#include <array>

#include "compiler/emit/code_writer.h"

namespace iron::emit {
namespace {

// String literals are escaped, so a control character appears nowhere else.
constexpr char placeholder_mark = '\x01';

// Words that a C++ program may use as names, and that MSL, CUDA or a GNU dialect reserves.
constexpr std::array reserved_words{
    "assert",   "bfloat",   "coherent", "constant",    "device",
    "fragment", "half",     "kernel",   "linux",       "object_data",
    "ray_data", "restrict", "thread",   "threadgroup", "threadgroup_imageblock",
    "typeof",   "unix",     "vertex"};

// Those of C++ that Python does not reserve.
constexpr std::string_view keywords =
    " alignas alignof asm auto bitand bitor bool case catch char compl concept const constexpr"
    " default delete do double enum errno explicit export extern false float friend goto inline int"
    " long mutable namespace new noexcept nullptr operator private protected public register"
    " requires short signed sizeof static struct switch template this throw true typedef typeid"
    " typename union unsigned using virtual void volatile xor ";

bool is_reserved(const std::string& name) {
  // A long name in capitals may be a macro, as NAN and INFINITY are.
  const bool shouts =
      name.size() > 2 && std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; });
  return shouts || name.starts_with('_') ||
         keywords.find(' ' + name + ' ') != std::string_view::npos ||
         std::ranges::find(reserved_words, name) != reserved_words.end();
}

}  // namespace

std::string parameter_placeholder(ir::ValueId parameter) {
  return formatted("{0}{1}{0}", placeholder_mark, parameter);
}

std::string ascii_identifier(std::string_view name) {
  std::string identifier;
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    identifier +=
        byte < 0x80 && c != '\\' && c != '$' ? std::string(1, c) : formatted("x{:02x}", byte);
  }
  return identifier;
}

std::string name_parameters(std::string_view code, const std::vector<ir::Parameter>& parameters) {
  auto taken = identifiers_in(code);
  std::vector<std::string> names;
  for (const ir::Parameter& parameter : parameters) {
    std::string name = ascii_identifier(parameter.name);
    if (is_reserved(name)) name += '_';
    while (!taken.insert(name).second) name += '_';
    names.push_back(name);
  }
  std::string named;
  bool is_placeholder = false;
  for (const std::string& piece : split(code, placeholder_mark)) {
    named += is_placeholder ? names.at(std::stoul(piece)) : piece;
    is_placeholder = !is_placeholder;
  }
  return named;
}

}  // namespace iron::emit
