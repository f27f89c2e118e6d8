#include "compiler/ir/text/print.h"

#include <array>

#include "compiler/ir/text/spelling.h"
#include "compiler/ir/tiles.h"
#include "support/text.h"

namespace iron::ir {
namespace {

std::string text_of(const Attributes& attributes) {
  std::vector<std::string> parts;
  for_each_attribute(attributes, [&]<class Type>(std::string_view name, Type value) {
    if (value == Type()) return;
    if constexpr (std::is_same_v<Type, bool>) {
      parts.emplace_back(name);
    } else if constexpr (std::is_same_v<Type, DType>) {
      parts.push_back(formatted("{} = {}", name, to_string(value)));
    } else {
      parts.push_back(formatted("{} = {}", name, std::uint64_t{value}));
    }
  });
  return parts.empty() ? "" : formatted(" [{}]", join(parts));
}

class Printer {
 public:
  Printer(const Function& function, std::function<std::string(ValueId)> remark)
      : function_(&function), remark_(std::move(remark)), names_(function.values.size()) {}

  std::string run() {
    std::vector<std::string> parameters;
    for (ValueId value = 0; function_->is_parameter(value); ++value) {
      names_[value] = "%" + function_->parameters[value].name;
      parameters.push_back(declaration(value));
    }
    add_line(formatted("kernel {}({}){} {{", function_->name, join(parameters), attributes()),
             function_->line);
    print_block(function_->body);
    return text_ + "}\n";
  }

 private:
  using Span = std::span<const ValueId>;

  std::string attributes() const {
    std::string text = function_->fast_math ? " fast_math" : "";
    if (function_->contracts) text += " contracts";
    const Splitting& splitting = function_->splitting;
    if (splitting.kind == Splitting::Kind::split_k)
      text += formatted(" split_k({})", splitting.parts);
    if (splitting.kind == Splitting::Kind::stream_k) text += " stream_k";
    if (const auto& schedule = function_->schedule) {
      text += formatted(" group({})", to_string(schedule->group));
      if (schedule->partial_groups) text += " partial_groups";
      if (schedule->coarsening > 1) text += formatted(" coarsening({})", schedule->coarsening);
      if (schedule->producer_threads > 0)
        text += formatted(" producer({})", schedule->producer_threads);
      if (schedule->persistent) text += " persistent";
      if (schedule->cluster > 1) text += formatted(" cluster({})", schedule->cluster);
      if (schedule->max_parts > 1) text += formatted(" max_parts({})", schedule->max_parts);
      if (schedule->workspace_group_bytes > 0)
        text += formatted(" workspace({})", schedule->workspace_group_bytes);
      if (schedule->resident > 1) text += formatted(" resident({})", schedule->resident);
    }
    return text;
  }

  std::string name(ValueId value, DType implied = u32) {
    if (function_->is_constant(value))
      return literal_text(function_->dtype(value), function_->bits(value), implied);
    if (names_[value].empty()) names_[value] = formatted("%{}", next_number_++);
    return names_[value];
  }

  std::string names(Span values, DType implied = u32) {
    std::vector<std::string> list;
    for (const ValueId value : values) list.push_back(name(value, implied));
    return join(list);
  }

  std::string declaration(ValueId value) {
    const Type type = function_->type(value);
    if (type.space != Space::none) {
      constexpr std::array spaces{"", "tensor", "shared", "local"};
      return formatted("{}: {}<{}{}>", name(value), spaces.at(static_cast<std::size_t>(type.space)),
                       to_string(type.dtype),
                       function_->is_tile(value) ? ", " + to_string(type.shape) : "");
    }
    if (function_->is_tile(value)) {
      return formatted("{}: tile<{}, {}>", name(value), to_string(type.dtype),
                       to_string(type.shape));
    }
    const std::string remark = remark_ ? formatted(" ({})", remark_(value)) : "";
    return formatted("{}: {}{}", name(value), to_string(type.dtype), remark);
  }

  std::string carried(const Op& op) {
    std::vector<std::string> list;
    for (std::size_t i = 0; i < op.results.size(); ++i) {
      const std::string declared = declaration(op.carried()[i]);
      list.push_back(formatted("{} = {}", declared,
                               name(op.initials()[i], function_->dtype(op.carried()[i]))));
    }
    return list.empty() ? "" : formatted(" carrying ({})", join(list));
  }

  std::string description(const Op& op) {
    const std::string_view code = info(op.code).name;
    if (op.code == Opcode::if_else) return "if " + names(op.operands);
    if (op.code == Opcode::loop) return "loop" + carried(op);
    if (op.code == Opcode::for_range) {
      const ValueId counter = op.blocks[0].arguments[0];
      const std::string declared = declaration(counter);
      return formatted("for {} in range({}){}", declared,
                       names(op.controls(), function_->dtype(counter)), carried(op));
    }
    if (op.code == Opcode::alloc) return formatted("alloc {}", op.attributes.length);
    if (has_axis(op.code)) return formatted("{}.{}", code, "xyz"[op.attributes.axis]);
    std::vector<std::string> parts;
    if (!op.text.empty()) parts.push_back(c_string_literal(op.text));
    Span operands = op.operands;
    if (has_place(op.code)) {
      parts.push_back(formatted("{}[{}]", name(op.array()), name(op.index())));
      operands = op.stored();
    }
    if (has_window(op.code)) {
      const Window window(operands);
      parts.push_back(formatted("view({}[{}], {})({})", name(window.array),
                                name(window.offset, u64), names(operands.subspan(2, 4)),
                                names(operands.subspan(6, 2))));
      operands = operands.subspan(Window::operands);
    }
    if (!operands.empty())
      parts.push_back(names(operands, implied_dtype(*function_, op.code, op.operands, op.results)));
    return parts.empty() ? std::string(code) : formatted("{} {}", code, join(parts));
  }

  void print_op(const Op& op) {
    std::vector<std::string> results;
    for (const ValueId result : op.results) results.push_back(declaration(result));
    const std::string assignment = results.empty() ? "" : join(results) + " = ";
    Attributes unshown = op.attributes;
    if (op.code == Opcode::alloc) unshown.length = 0;
    if (has_axis(op.code)) unshown.axis = 0;
    add_line(assignment + description(op) + text_of(unshown) + (op.blocks.empty() ? "" : " {"),
             op.line);
    if (op.blocks.empty()) return;
    print_block(op.blocks[0], op.code == Opcode::loop);
    if (op.blocks.size() > 1 && !(op.blocks[1].ops.empty() && op.results.empty())) {
      add_line("} else {");
      print_block(op.blocks[1]);
    }
    add_line("}");
  }

  void print_block(const Block& block, bool ends_in_condition = false) {
    ++depth_;
    for (const Op& op : block.ops) print_op(op);
    const Span yields = Span(block.yields).first(block.yields.size() - (ends_in_condition ? 1 : 0));
    std::vector<std::string> list;
    for (const ValueId value : yields) list.push_back(name(value, function_->dtype(value)));
    if (!list.empty()) add_line("yield " + join(list));
    if (ends_in_condition) add_line("repeat if " + name(block.yields.back()));
    --depth_;
  }

  // A source line is shown where it changes, and its file where that does.
  void add_line(const std::string& content, SourceLine line = {}) {
    const std::string indented = std::string(2 * depth_, ' ') + content;
    const bool new_file = line.line != 0 && std::string_view(line.file) != shown_.file;
    if (new_file || (line.line != 0 && line.line != shown_.line)) {
      text_ += formatted("{:<58}  // {}{}\n", indented,
                         new_file ? formatted("{}:", line.file) : "line ", line.line);
      shown_ = line;
    } else {
      text_ += indented + '\n';
    }
  }

  const Function* function_;
  std::function<std::string(ValueId)> remark_;
  std::vector<std::string> names_;
  std::string text_;
  std::size_t depth_ = 0;
  unsigned next_number_ = 0;
  SourceLine shown_;
};

}  // namespace

std::string print(const Function& function, const std::function<std::string(ValueId)>& remark) {
  return Printer(function, remark).run();
}

}  // namespace iron::ir
