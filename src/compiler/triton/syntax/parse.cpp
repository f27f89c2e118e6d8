#include "compiler/triton/syntax/parse.h"

#include <algorithm>

#include "compiler/triton/syntax/cursor.h"
#include "compiler/triton/syntax/locations.h"
#include "support/errors.h"
#include "support/numbers.h"
#include "support/parse.h"

namespace iron::triton {
namespace {

constexpr std::uint64_t max_tensor_elements = 1 << 20;  // Triton's own limit.
constexpr std::size_t max_tensor_rank = 32;
constexpr std::uint64_t max_results = 1024;

// A short text can stand for much memory, or much searching.
constexpr std::size_t max_functions = 1024;
constexpr std::size_t max_operations = 1 << 19;
constexpr std::size_t max_line_tokens = 1 << 14;
constexpr std::size_t max_tokens = 1 << 23;

std::optional<DType> dtype_named(std::string_view name) {
  static const std::map<std::string_view, DType> dtypes{
      {"i1", boolean}, {"i8", i8},           {"i16", i16},      {"i32", i32},
      {"i64", i64},    {"f16", f16},         {"bf16", bf16},    {"f32", f32},
      {"f64", f64},    {"f8E4M3FN", f8e4m3}, {"f8E5M2", f8e5m2}};
  const auto found = dtypes.find(name);
  return found == dtypes.end() ? std::nullopt : std::optional(found->second);
}

bool is_type(std::string_view word) {
  return word.starts_with('!') || word.starts_with("tensor<") || word.starts_with("f8E") ||
         dtype_named(word).has_value();
}

bool unwrap(std::string_view& text, std::string_view opening) {
  if (!text.starts_with(opening) || !text.ends_with('>')) return false;
  text = text.substr(opening.size(), text.size() - opening.size() - 1);
  return true;
}

Type type_named(std::string_view whole) {
  Type refused{.unsupported = std::string(whole.substr(0, 80))};
  Type type;
  std::string_view text = whole;
  const bool is_tensor = unwrap(text, "tensor<");
  for (std::uint64_t room = max_tensor_elements; is_tensor;) {
    const std::size_t cross = text.find('x');
    const auto side =
        cross == std::string::npos ? std::nullopt : parse_natural(text.substr(0, cross));
    if (!side) break;
    if (*side == 0 || *side > room || type.sides.size() == max_tensor_rank) return refused;
    room /= *side;
    type.sides.push_back(static_cast<std::uint32_t>(*side));
    text.remove_prefix(cross + 1);
  }
  type.is_pointer = unwrap(text, "!tt.ptr<");
  // What follows a comma is a pointer's address space.
  const auto dtype = dtype_named(type.is_pointer ? text.substr(0, text.find(',')) : text);
  if (!dtype) return refused;
  type.dtype = type.is_pointer && *dtype == boolean ? i8 : *dtype;
  return type;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : in_(text) {}

  Module run() {
    std::vector<Operation> modules;
    for (in_.skip_blank_lines(); !in_.is_at_end(); in_.skip_blank_lines()) {
      in_.peek() == '#' ? read_alias() : modules.push_back(read_operation(0));
    }
    if (modules.size() != 1 || modules[0].name != "module" || modules[0].regions.size() != 1)
      throw in_.error("expected one module");
    locate(modules[0]);
    Module module{std::move(modules[0].regions[0][0].operations), locations_.files()};
    if (module.functions.size() > max_functions)
      throw usage_error("a module of TTIR has at most {} functions", max_functions);
    for (const Operation& function : module.functions) {
      if (function.name != "tt.func") throw function.error("is not supported outside a function");
    }
    return module;
  }

 private:
  void locate(Operation& op, std::optional<SourceLine> outer = {}) {
    if (const auto own = locations_.resolve(op.location)) outer = own;
    op.line = outer.value_or(op.line);
    for (Region& region : op.regions) {
      for (Block& block : region) {
        for (Operation& inner : block.operations) locate(inner, outer);
      }
    }
  }

  void count_tokens(std::size_t count) {
    if (std::exchange(counted_line_, in_.line_number()) != in_.line_number()) line_tokens_ = 0;
    line_tokens_ += count;
    tokens_ += count;
    if (line_tokens_ > max_line_tokens)
      throw in_.error(formatted("a line has at most {} tokens", max_line_tokens));
    if (tokens_ > max_tokens)
      throw in_.error(formatted("a module has at most {} tokens", max_tokens));
  }

  void read_alias() {
    count_tokens(1);
    const std::string alias(in_.word());
    in_.expect("=");
    if (in_.accept("loc(")) locations_.define(alias, std::string(in_.until(")")));
    while (in_.peek() != '\n') in_.skip_character();
  }

  void read_results(Operation& op) {
    if (in_.peek() != '%') return;
    do {
      in_.expect("%");
      const std::string name(in_.name());
      if (!in_.accept(":")) {
        count_tokens(1);
        op.results.push_back(name);
        continue;
      }
      const std::uint64_t count = parse_natural(in_.word()).value_or(max_results + 1);
      if (count + op.results.size() > max_results)
        throw in_.error(formatted("an op has at most {} results", max_results));
      count_tokens(count * (1 + (name.size() / 16)));
      for (std::uint64_t k = 0; k < count; ++k) op.results.push_back(formatted("{}#{}", name, k));
    } while (in_.accept(","));
    in_.expect("=");
  }

  void read_attributes(Operation& op) {
    while (!in_.accept("}")) {
      count_tokens(1);
      const std::string key = in_.peek() == '"' ? in_.string() : std::string(in_.word());
      std::string& value = op.attributes[key] = "true";
      if (in_.accept("=")) value = in_.peek() == '"' ? in_.string() : in_.until(",}");
      in_.accept(",");
    }
  }

  Successor read_successor() {
    Successor successor{std::string(in_.name()), {}};
    if (!in_.accept("(")) return successor;
    for (; in_.accept("%"); in_.accept(",")) {
      count_tokens(1);
      successor.operands.emplace_back(in_.name());
    }
    in_.until(")");
    in_.expect(")");
    return successor;
  }

  // Returns the word, if it may be the keyword of an operand.
  std::string read_word(Operation& op) {
    if (in_.accept("loc(")) {
      op.location = in_.until(")");
      return {};
    }
    std::string word(in_.word());
    if (in_.accept("=")) {
      op.attributes[word] = in_.word();
    } else if (is_type(word)) {
      op.types.push_back(type_named(word));
    } else {
      return op.words.emplace_back(std::move(word));
    }
    return {};
  }

  void read_value(Operation& op, std::string keyword) {
    const std::string_view name = in_.name();
    if (in_.accept("=")) return void(op.bound.emplace_back(name));
    op.operands.emplace_back(name);
    op.keywords.push_back(std::move(keyword));
  }

  Operation read_operation(unsigned depth) {
    Operation op;
    op.line = {"TTIR", in_.line_number()};
    if (++operations_ > max_operations)
      throw in_.error(formatted("a module has at most {} ops", max_operations));
    read_results(op);
    op.name = in_.peek() == '"' ? in_.string() : in_.word();
    for (std::string keyword; in_.peek() != '\n';) {
      count_tokens(1);
      std::string previous = std::exchange(keyword, {});
      if (in_.accept("%")) {
        read_value(op, std::move(previous));
      } else if (in_.accept("^")) {
        op.successors.push_back(read_successor());
      } else if (in_.accept("@")) {
        op.symbol = in_.peek() == '"' ? in_.string() : in_.name();
      } else if (in_.accept("{")) {
        in_.peek() == '\n' ? op.regions.push_back(read_region(depth + 1)) : read_attributes(op);
      } else if (in_.peek() == '"') {
        op.strings.push_back(in_.string());
      } else if (in_.is_at_word()) {
        keyword = read_word(op);
      } else if (std::string_view("()[]<>,:-*").find(in_.peek()) != std::string::npos) {
        in_.skip_character();
      } else {
        throw in_.error(formatted("the character {:#x} has no place here", in_.peek() & 0xFF));
      }
    }
    return op;
  }

  // A label reads as an op does.
  Block read_label(unsigned depth) {
    Operation label = read_operation(depth);
    if (label.operands.size() != label.types.size())
      throw in_.error("each argument of a block needs a type");
    return {std::move(label.name), std::move(label.operands), std::move(label.types), {}};
  }

  Region read_region(unsigned depth) {
    if (depth > max_region_depth)
      throw in_.error(formatted("regions nest more than {} deep", max_region_depth));
    Region region;
    for (in_.skip_blank_lines(); !in_.accept("}"); in_.skip_blank_lines()) {
      if (in_.is_at_end()) throw in_.error("a region has no closing brace");
      if (in_.accept("^")) {
        region.push_back(read_label(depth));
        continue;
      }
      if (region.empty()) region.emplace_back();
      region.back().operations.push_back(read_operation(depth));
    }
    if (region.empty()) region.emplace_back();
    return region;
  }

  Cursor in_;
  Locations locations_;
  std::size_t operations_ = 0;
  std::size_t tokens_ = 0;
  std::size_t line_tokens_ = 0;
  unsigned counted_line_ = 0;
};

}  // namespace

Module parse(std::string_view text) {
  if (text.size() > max_text_bytes)
    throw usage_error("TTIR may have up to {} bytes, and this has {}", max_text_bytes, text.size());
  return Parser(text).run();
}

}  // namespace iron::triton
