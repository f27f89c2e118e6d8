#include "compiler/ir/text/parse.h"

#include <algorithm>
#include <array>
#include <limits>
#include <unordered_map>

#include "compiler/ir/builder.h"
#include "compiler/ir/text/scanner.h"
#include "compiler/ir/text/spelling.h"
#include "compiler/ir/tiles.h"
#include "compiler/ir/verify.h"
#include "support/errors.h"
#include "support/numbers.h"
#include "support/parse.h"

namespace iron::ir {
namespace {

constexpr std::uint64_t max_word = std::numeric_limits<std::uint32_t>::max();

std::vector<std::string> opcode_names() {
  return {
#define IRON_OP(name, form, operands, dtypes) #name,
#include "compiler/ir/ops.def"
#undef IRON_OP
  };
}

class Parser {
 public:
  Parser(std::string_view text, const std::string& name)
      : in_(text, name), own_file_(files_->insert(name).first->c_str()) {}

  Parsed run() {
    if (!in_.next_line()) throw in_.error("there is no kernel");
    read_signature();
    read_ops();
    in_.expect("}");
    in_.finish_line();
    if (in_.next_line()) throw in_.expected("nothing after the kernel");
    Parsed parsed{builder_.finish(), files_};
    verify_input(parsed.function);
    return parsed;
  }

 private:
  // A value, or a number whose dtype is known only once the rest of the line is.
  struct Term {
    std::optional<ValueId> value;
    std::string_view number = {};
  };

  Function& function() { return builder_.target(); }

  template <class Read>
  void read_list(const Read& read) {
    do read();
    while (in_.accept(","));
  }

  // Returns the source line of what the line holds.
  SourceLine finish_line() {
    const std::string_view comment = in_.finish_line();
    const std::size_t mark = comment.find_last_of(": ");
    const auto number = parse_natural(comment.substr(mark + 1));
    if (mark != std::string_view::npos && number && *number <= max_word) {
      const auto line = static_cast<unsigned>(*number);
      if (comment[mark] == ':')
        shown_ = {files_->emplace(comment.substr(0, mark)).first->c_str(), line};
      if (shown_ && comment.substr(0, mark + 1) == "line ") shown_->line = line;
    }
    builder_.set_line(shown_.value_or(SourceLine{own_file_, in_.line_number()}));
    return builder_.line();
  }

  void next_line() {
    if (!in_.next_line()) throw in_.error("the text ends inside a block");
  }

  DType dtype_named(std::string_view name) const {
    if (const std::optional<DType> dtype = find_dtype(name)) return *dtype;
    throw in_.error(formatted("no dtype is named {}", quoted_word(name)));
  }

  std::vector<std::uint32_t> read_sizes(std::string_view what, std::size_t axes,
                                        std::uint64_t most) {
    const std::string_view text = in_.word(what);
    std::vector<std::uint32_t> sizes;
    std::uint64_t product = 1;
    for (const std::string& part : split(text, 'x')) {
      const std::uint64_t size = std::min(parse_natural(part).value_or(0), most + 1);
      product *= size;
      if (product == 0 || product > most || sizes.size() == axes) {
        throw in_.error(
            formatted("{} has up to {} sides, whose product is from 1 to {}, and not {}", what,
                      axes, most, quoted_word(text)));
      }
      sizes.push_back(static_cast<std::uint32_t>(size));
    }
    return sizes;
  }

  Shape read_shape() {
    const std::vector<std::uint32_t> sides = read_sizes("a tile", max_rank, max_tile_elements);
    return Shape::of(sides);
  }

  Type read_type() {
    const std::string_view name = in_.word("a type");
    if (!in_.accept("<")) return {dtype_named(name)};
    constexpr std::array<std::string_view, 4> kinds{"tile", "tensor", "shared", "local"};
    const auto* kind = std::ranges::find(kinds, name);
    if (kind == kinds.end()) throw in_.error(formatted("no type is named {}", quoted_word(name)));
    Type type{dtype_named(in_.word("a dtype")), static_cast<Space>(kind - kinds.begin())};
    if (type.space == Space::none) in_.expect(",");
    if (type.space == Space::none || (type.space == Space::local && in_.accept(",")))
      type.shape = read_shape();
    in_.expect(">");
    return type;
  }

  // Returns the name too, which for a parameter is more than a label.
  std::pair<ValueId, std::string_view> read_declaration() {
    in_.expect("%");
    const std::string_view name = in_.word("a name");
    in_.expect(":");
    const ValueId value = builder_.new_value(read_type());
    if (in_.accept("(")) in_.skip_past(')');  // What an analysis says of it.
    if (!values_.try_emplace(name, value).second)
      throw in_.error(formatted("there is already a value named {}", quoted_word(name)));
    return {value, name};
  }

  ValueId constant(DType dtype, std::string_view number) {
    const auto bits = parse_literal(dtype, number);
    if (!bits)
      throw in_.error(formatted("{} is no value of {}", quoted_word(number), to_string(dtype)));
    return builder_.constant(dtype, *bits);
  }

  Term read_term() {
    if (in_.accept("%")) {
      const std::string_view name = in_.word("a name");
      const auto found = values_.find(name);
      if (found == values_.end())
        throw in_.error(formatted("no value is named {}", quoted_word(name)));
      return {found->second};
    }
    const std::string_view word = in_.word("a value");
    if (word == "true" || word == "false") return {constant(boolean, word)};
    if (!in_.accept("(")) return {std::nullopt, word};
    const ValueId value = constant(dtype_named(word), in_.word("a number"));
    in_.expect(")");
    return {value};
  }

  ValueId resolve(const Term& term, DType implied) {
    return term.value ? *term.value : constant(implied, term.number);
  }

  ValueId read_value(DType implied) { return resolve(read_term(), implied); }

  void read_schedule() {
    const std::vector<std::uint32_t> sides = read_sizes("a group", 3, max_group_size);
    in_.expect(")");
    Schedule& schedule = function().schedule.emplace();
    schedule.group = {sides[0], sides.size() > 1 ? sides[1] : 1, sides.size() > 2 ? sides[2] : 1};
    schedule.partial_groups = in_.accept("partial_groups");
    read_setting("coarsening", 1, max_group_size, schedule.coarsening);
    read_setting("producer", 0, max_group_size, schedule.producer_threads);
    schedule.persistent = in_.accept("persistent");
    read_setting("cluster", 1, max_group_size, schedule.cluster);
    read_setting("max_parts", 1, max_word, schedule.max_parts);
    read_setting("workspace", 0, max_word, schedule.workspace_group_bytes);
    read_setting("resident", 1, simd_size, schedule.resident);
  }

  template <class Number>
  bool read_setting(std::string_view name, std::uint64_t least, std::uint64_t most,
                    Number& number) {
    if (!in_.accept(name)) return false;
    in_.expect("(");
    number = static_cast<Number>(in_.natural(name, least, most));
    in_.expect(")");
    return true;
  }

  void read_parameter() {
    const auto [value, name] = read_declaration();
    if (value == max_parameters)
      throw in_.error(formatted("a kernel has at most {} parameters", max_parameters));
    if (function().space(value) > Space::device || function().is_tile(value))
      throw in_.error(
          formatted("the parameter {} is neither a tensor nor a scalar", quoted_word(name)));
    function().parameters.push_back({std::string(name), function().dtype(value)});
  }

  void read_signature() {
    in_.expect("kernel");
    function().name = in_.word("the kernel's name");
    in_.expect("(");
    if (in_.peek() != ')') read_list([&] { read_parameter(); });
    in_.expect(")");
    function().fast_math = in_.accept("fast_math");
    function().contracts = in_.accept("contracts");
    Splitting& splitting = function().splitting;
    if (read_setting("split_k", 0, max_word, splitting.parts)) {
      splitting.kind = Splitting::Kind::split_k;
    } else if (in_.accept("stream_k")) {
      splitting.kind = Splitting::Kind::stream_k;
    }
    if (in_.accept("group")) {
      in_.expect("(");
      read_schedule();
    }
    in_.expect("{");
    splitting.line = function().line = finish_line();
  }

  void read_attribute(Attributes& attributes) {
    const std::string_view name = in_.word("an attribute");
    bool is_known = false;
    for_each_attribute(attributes, [&]<class Member>(std::string_view own, Member& member) {
      if (own != name) return;
      is_known = true;
      if constexpr (std::is_same_v<Member, bool>) {
        member = true;
      } else if constexpr (std::is_same_v<Member, DType>) {
        in_.expect("=");
        member = dtype_named(in_.word("a dtype"));
      } else {
        in_.expect("=");
        member = static_cast<Member>(in_.natural(own, 0, std::numeric_limits<Member>::max()));
      }
    });
    if (!is_known) throw in_.error(formatted("no attribute is named {}", quoted_word(name)));
  }

  void read_place(Op& op, DType index) {
    op.operands.push_back(read_value(u32));
    in_.expect("[");
    op.operands.push_back(read_value(index));
    in_.expect("]");
  }

  void read_window(Op& op) {
    const auto read_sizes = [&] { read_list([&] { op.operands.push_back(read_value(u32)); }); };
    in_.expect("view");
    in_.expect("(");
    read_place(op, u64);
    in_.expect(",");
    read_sizes();
    in_.expect(")");
    in_.expect("(");
    read_sizes();
    in_.expect(")");
    if (op.operands.size() != Window::operands)
      throw in_.error("a view has two sizes and two strides, and then a row and a column");
  }

  void read_operands(Op& op) {
    bool has_more = in_.peek() != 0 && in_.peek() != '[' && in_.peek() != '{';
    if (in_.peek() == '"') {
      op.text = in_.string_literal();
      has_more = in_.accept(",");
    }
    if (has_place(op.code) || has_window(op.code)) {
      has_window(op.code) ? read_window(op) : read_place(op, u32);
      has_more = in_.accept(",");
    }
    std::vector<Term> terms;
    if (has_more) read_list([&] { terms.push_back(read_term()); });
    Values known = op.operands;
    for (const Term& term : terms) known.push_back(term.value.value_or(builder_.constant(u32, 0)));
    const DType implied = implied_dtype(function(), op.code, known, op.results);
    for (const Term& term : terms) op.operands.push_back(resolve(term, implied));
  }

  void read_opcode(Op& op) {
    const std::string_view word = in_.word("an op");
    const std::string_view name = word.substr(0, word.find('.'));
    static const std::vector<std::string> names = opcode_names();
    const auto found = std::ranges::find(names, name);
    if (found == names.end())
      throw in_.error(formatted("no op is named {}{}", quoted_word(name), suggestion(name, names)));
    op.code = static_cast<Opcode>(found - names.begin());
    const std::string_view suffix = word.substr(name.size());
    const std::size_t axis = suffix.size() == 2 ? std::string_view("xyz").find(suffix[1]) : 3;
    if (has_axis(op.code) ? axis > 2 : !suffix.empty()) {
      throw in_.error(
          formatted("{} takes {}", name, has_axis(op.code) ? "an axis: .x, .y or .z" : "no axis"));
    }
    if (has_axis(op.code)) op.attributes.axis = static_cast<std::uint8_t>(axis);
  }

  void read_carried(Op& op, Values& arguments) {
    if (!in_.accept("carrying")) return;
    in_.expect("(");
    read_list([&] {
      arguments.push_back(read_declaration().first);
      in_.expect("=");
      op.operands.push_back(read_value(function().dtype(arguments.back())));
    });
    in_.expect(")");
  }

  // Reads all that is between the results and the attributes, and returns a block's arguments.
  Values read_description(Op& op) {
    Values arguments;
    if (in_.accept("if")) {
      op.code = Opcode::if_else;
      op.operands.push_back(read_value(boolean));
    } else if (in_.accept("for")) {
      op.code = Opcode::for_range;
      arguments.push_back(read_declaration().first);
      for (const char* token : {"in", "range", "("}) in_.expect(token);
      read_list([&] { op.operands.push_back(read_value(function().dtype(arguments[0]))); });
      in_.expect(")");
    } else {
      read_opcode(op);
      if (op.code == Opcode::alloc)
        op.attributes.length = in_.natural("an array's length", 1, max_word);
      if (op.code != Opcode::alloc && op.code != Opcode::loop) read_operands(op);
    }
    if (is_loop(op.code)) read_carried(op, arguments);
    return arguments;
  }

  // Leaves the scanner after the closing brace.
  Block read_block(const Op& op, const Values& arguments) {
    builder_.open_block(arguments);
    read_ops();
    Values yields;
    if (in_.accept("yield")) {
      read_list([&] {
        const std::size_t k = yields.size();
        yields.push_back(read_value(k < op.results.size() ? function().dtype(op.results[k]) : u32));
      });
      in_.finish_line();
      next_line();
    }
    if (op.code == Opcode::loop) {
      for (const char* token : {"repeat", "if"}) in_.expect(token);
      yields.push_back(read_value(boolean));
      in_.finish_line();
      next_line();
    }
    in_.expect("}");
    return builder_.close_block(std::move(yields));
  }

  void read_op() {
    Op op;
    if (in_.peek() == '%') {
      read_list([&] { op.results.push_back(read_declaration().first); });
      in_.expect("=");
    }
    const Values arguments = read_description(op);
    if (in_.accept("[")) {
      read_list([&] { read_attribute(op.attributes); });
      in_.expect("]");
    }
    const bool has_blocks = form_of(op.code) == Form::structure;
    if (has_blocks) in_.expect("{");
    const SourceLine line = finish_line();
    if (has_blocks) op.blocks.push_back(read_block(op, arguments));
    if (op.code == Opcode::if_else) {
      op.blocks.emplace_back();
      if (in_.accept("else")) {
        in_.expect("{");
        in_.finish_line();
        op.blocks.back() = read_block(op, {});
      }
    }
    in_.finish_line();
    builder_.set_line(line);
    builder_.append(std::move(op));
  }

  // Leaves the scanner at the start of the first line that holds no op.
  void read_ops() {
    for (next_line(); in_.peek() != '}' && !in_.is_at("yield") && !in_.is_at("repeat"); next_line())
      read_op();
  }

  Scanner in_;
  std::shared_ptr<std::set<std::string>> files_ = std::make_shared<std::set<std::string>>();
  const char* own_file_;
  std::optional<SourceLine> shown_;
  Builder builder_{{}, {}};
  std::unordered_map<std::string_view, ValueId> values_;
};

}  // namespace

Parsed parse(std::string_view text, const std::string& name) {
  if (text.size() > max_text_bytes)
    throw usage_error("{} has {} bytes, and the IR's text has at most {}", name, text.size(),
                      max_text_bytes);
  return Parser(text, name).run();
}

}  // namespace iron::ir
