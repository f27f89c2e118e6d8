#include <algorithm>

#include "metal/frontend/builtins.h"
#include "metal/frontend/dialect/dialect.h"
#include "support/text.h"

namespace iron::metal {
namespace {

namespace tok = clang::tok;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_binding(std::string_view word) {
  return is_one_of(word, {"buffer", "threadgroup", "texture", "sampler"});
}

bool opens_attributes(const Tokens& tokens, std::size_t index) {
  return tokens.is_metal(index) && tokens.is(index, tok::l_square) &&
         tokens.is(index + 1, tok::l_square) && tokens.after(index) == tokens.after(index + 1) + 1;
}

/// Return the first token of each attribute in a list
std::vector<std::size_t> attributes_in(const Tokens& tokens, std::size_t list) {
  std::vector<std::size_t> names;
  for (std::size_t i = list + 2; i + 2 < tokens.after(list); i = tokens.after(i))
    if ((i == list + 2 || tokens.is(i - 1, tok::comma)) && !tokens.word(i).empty())
      names.push_back(i);
  return names;
}

/// Return the token that names a graphics stage, if this keyword or list of attributes has one
std::optional<std::size_t> graphics_stage(const Tokens& tokens, std::size_t index) {
  if (opens_attributes(tokens, index)) {
    for (const std::size_t name : attributes_in(tokens, index))
      if (is_one_of(tokens.word(name), {"vertex", "fragment", "mesh", "object", "intersection"}))
        return name;
  }
  const bool starts_declaration =
      !tokens.word(index + 1).empty() || opens_attributes(tokens, index + 1);
  if (is_one_of(tokens.word(index), {"vertex", "fragment"}) && starts_declaration) return index;
  return std::nullopt;
}

/// Turn `template kernel ...;` into `extern template kernel ...;`, which instantiates no body
void defer_instantiation(Tokens& tokens, std::size_t index) {
  const std::size_t start = tokens.statement_start(index);
  if (tokens.is_metal(start) && tokens.is(start, tok::kw_template) &&
      !tokens.is(start + 1, tok::less))
    tokens.replace(start, "extern template");
}

/// A function constant, a binding or a built-in at program scope gets its value after compiling, so
/// to clang it is defined elsewhere.
void declare_extern(Tokens& tokens, std::size_t index) {
  const std::size_t start = tokens.statement_start(index);
  for (std::size_t i = start; i < index; i = tokens.after(i))
    if (tokens.is(i, tok::kw_static, tok::kw_constexpr, tok::kw_inline, tok::kw_extern))
      tokens.erase(i, i + 1);
  tokens.insert_before(tokens.after_attributes(start), "extern");
}

void annotate(Tokens& tokens, std::size_t name, bool is_on_parameter) {
  const std::string_view word = tokens.word(name);
  const std::string opening = formatted("__attribute__((annotate(\"msl.{}\"", word);
  const bool has_arguments = tokens.is(name + 1, tok::l_paren);
  const std::size_t end = has_arguments ? tokens.after(name + 1) : name + 1;
  const bool are_expressions =
      is_binding(word) ||
      is_one_of(word, {"function_constant", "host_name", "id", "max_total_threads_per_threadgroup",
                       "required_threads_per_threadgroup"});
  if (!has_arguments || !are_expressions) {
    tokens.erase(name, end);
    return tokens.replace(name, opening + ")))");
  }
  // A parameter's condition is no constant expression. The kernel's own code tells if it is used.
  const bool is_condition = word == "function_constant" && is_on_parameter;
  tokens.replace(name, opening + (is_condition ? ", sizeof" : ","));
  tokens.insert_after(end - 1, ")))");
  if (!is_one_of(word, {"host_name", "required_threads_per_threadgroup"})) return;
  tokens.erase(name + 1, name + 2);
  tokens.erase(end - 1, end);
}

/// Whether clang would ignore it or knows it. None of these changes what a kernel computes.
bool is_cpp_attribute(const Tokens& tokens, std::size_t name) {
  return tokens.is(name + 1, tok::coloncolon) ||
         is_one_of(tokens.word(name), {"maybe_unused", "nodiscard", "noreturn", "deprecated",
                                       "fallthrough", "likely", "unlikely", "no_unique_address"});
}

void rewrite_list(Tokens& tokens, std::size_t list) {
  const std::vector<std::size_t> names = attributes_in(tokens, list);
  if (std::ranges::all_of(names, [&](std::size_t name) { return is_cpp_attribute(tokens, name); }))
    return;
  const Enclosure enclosure = tokens.enclosure(list);
  const std::size_t end = tokens.after(list);
  // The others on fields describe graphics interfaces and argument buffers, and none goes on a
  // statement.
  const bool binds_field =
      enclosure == Enclosure::record && names.size() == 1 &&
      (is_binding(tokens.word(names.front())) || tokens.word(names.front()) == "id");
  if (enclosure != Enclosure::file && enclosure != Enclosure::round && !binds_field)
    return tokens.erase(list, end);

  std::size_t kept_until = list;
  for (const std::size_t name : names) {
    if (is_cpp_attribute(tokens, name)) continue;
    const std::string_view word = tokens.word(name);
    const bool is_given =
        word == "function_constant" || is_binding(word) || find_builtin(word) != nullptr;
    if (enclosure == Enclosure::file && is_given) declare_extern(tokens, list);
    if (is_one_of(word, {"kernel", "host_name"})) defer_instantiation(tokens, list);
    tokens.erase(kept_until, name);
    annotate(tokens, name, enclosure == Enclosure::round);
    kept_until = tokens.is(name + 1, tok::l_paren) ? tokens.after(name + 1) : name + 1;
  }
  tokens.erase(kept_until, end);
}

void rewrite_kernel_keyword(Tokens& tokens, std::size_t index) {
  if (tokens.enclosure(index) != Enclosure::file)
    return tokens.refuse(index, "'kernel' is a keyword, which only marks a function as a kernel");
  defer_instantiation(tokens, index);
  tokens.replace(index, "__attribute__((annotate(\"msl.kernel\")))");
}

}  // namespace

std::vector<GraphicsFunction> remove_graphics_functions(Tokens& tokens) {
  std::vector<GraphicsFunction> functions;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (!tokens.is_metal(i) || tokens.enclosure(i) != Enclosure::file) continue;
    const std::optional<std::size_t> stage = graphics_stage(tokens, i);
    if (!stage) continue;
    std::string_view name;
    std::size_t last = i;
    for (; !tokens.is(last, tok::semi, tok::l_brace, tok::eof); last = tokens.after(last))
      if (tokens.is(last, tok::identifier) && tokens.is(last + 1, tok::l_paren, tok::less))
        name = tokens.word(last);
    functions.push_back(
        {std::string(name), std::string(tokens.word(*stage)), tokens[*stage].getLocation()});
    tokens.erase(tokens.statement_start(i), tokens.after(last));
  }
  return functions;
}

void rewrite_attributes(Tokens& tokens) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (opens_attributes(tokens, i))
      rewrite_list(tokens, i);
    else if (tokens.is_metal(i) && tokens.word(i) == "kernel")
      rewrite_kernel_keyword(tokens, i);
  }
}

}  // namespace iron::metal
