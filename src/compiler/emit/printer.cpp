#include "compiler/emit/printer.h"

#include <algorithm>
#include <unordered_set>

#include "compiler/emit/names.h"
#include "compiler/emit/prelude.h"
#include "compiler/ir/print_format.h"
#include "compiler/ir/shared_arrays.h"
#include "compiler/ir/walk.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron::emit {
namespace {

using namespace ir;

// An expression longer than this gets a variable of its own.
constexpr std::size_t max_inlined_length = 60;

// In an arm of `?:` such an op would keep its branch, which no compiler may remove.
bool is_assembly(Opcode code) {
  return code == Opcode::fast_div || code == Opcode::fast_sqrt || code == Opcode::fast_rsqrt ||
         code == Opcode::fast_exp2;
}

abi::LaunchPlan plan_for(const Function& function, const std::vector<unsigned>& uses) {
  abi::LaunchPlan plan;
  // Python's names, such as `exp`, may be taken in C.
  plan.entry =
      ascii_identifier(function.name) + (function.language == Language::triton ? "_iron" : "");
  for (ValueId value = 0; function.is_parameter(value); ++value) {
    const auto& [name, dtype, may_alias] = function.parameters[value];
    plan.parameters.push_back({.name = name,
                               .dtype = dtype,
                               .is_tensor = function.space(value) == Space::device,
                               .is_used = uses[value] > 0,
                               .may_alias = may_alias});
  }
  walk(function.body, [&](const Op& op) {
    if (writes_memory(op.code) && function.is_parameter(op.array()))
      plan.parameters[op.array()].is_written = true;
    if (reads_memory(op.code) && function.is_parameter(op.array()))
      plan.parameters[op.array()].is_read = true;
  });
  plan.shared_bytes = shared_bytes_of(function);
  if (function.schedule) {
    plan.real_group_threads = static_cast<std::uint32_t>(function.schedule->group.volume()) +
                              function.schedule->producer_threads;
    plan.persistent = function.schedule->persistent;
    plan.cluster = function.schedule->cluster;
    plan.max_parts = function.schedule->max_parts;
    plan.workspace_group_bytes = function.schedule->workspace_group_bytes;
    plan.coarsening = function.schedule->coarsening;
  }
  return plan;
}

// The helpers of prelude/scalar.h, which define what C leaves undefined.
std::string shared_helper(Opcode code, DType dtype) {
  using enum Opcode;
  if (is_float(dtype)) return "";
  if (code == div) return "quotient";
  if (code == rem) return "residue";
  const bool wraps =
      code == add || code == sub || code == mul || code == neg || code == abs || code == shl;
  return wraps ? formatted("wrapping_{}", info(code).name) : "";
}

}  // namespace

Printer::Printer(const Function& function, const Options& options)
    : function_(&function),
      options_(options),
      uses_(count_uses(function)),
      inlined_(function.values.size()),
      expressions_(function.values.size()),
      threads_communicate_(any_op(function.body, [](const Op& op) {
        return synchronizes(op.code) || op.code == Opcode::fence ||
               form_of(op.code) == Form::atomic;
      })) {
  plan_ = plan_for(function, uses_);
  for (ValueId id = 0; id < function.values.size(); ++id) {
    if (function.is_parameter(id)) expressions_[id] = {parameter_placeholder(id)};
    if (function.is_constant(id)) expressions_[id] = literal(function.dtype(id), function.bits(id));
  }
  find_inlined(function.body);
}

// A pure value is written at its use if that is its only one, in its own block and on its own line.
void Printer::find_inlined(const Block& block) {
  std::unordered_map<ValueId, unsigned> candidate_lines;
  for (const Op& op : block.ops) {
    for (const Block& inner : op.blocks) find_inlined(inner);
    for (const ValueId operand : op.operands) {
      const auto found = candidate_lines.find(operand);
      inlined_[operand] =
          found != candidate_lines.end() && found->second == op.line.line && !is_loop(op.code);
    }
    if (!is_pure(op.code) || uses_[op.result()] != 1 || is_assembly(op.code)) continue;
    candidate_lines[op.result()] = op.line.line;
  }
  // With several yields, one assignment could change what the next expression reads.
  if (block.yields.size() == 1)
    inlined_[block.yields[0]] = candidate_lines.contains(block.yields[0]);
}

Expressions Printer::values(Span ids) const {
  Expressions expressions;
  for (const ValueId id : ids) expressions.push_back(value(id));
  return expressions;
}

std::string Printer::fresh_name(std::string_view stem) {
  const std::string name = formatted("{}{}", stem, name_counts_[std::string(stem)]++);
  const bool is_a_type = name == "i8" || name == "i16" || name == "i32" || name == "i64";
  return is_a_type ? fresh_name(stem) : name;
}

std::string Printer::type_of(ValueId value) const { return type_name(function().dtype(value)); }

void Printer::define(ValueId id, const Expression& expression) {
  if (inlined_[id] && expression.text.size() <= max_inlined_length)
    return set_value(id, expression);
  set_value(id, {fresh_name("v")});
  out_.line("const {} {} = {};", type_of(id), value(id).text, expression.text);
}

void Printer::declare(ValueId value, const std::string& initial) {
  set_value(value, {fresh_name("v")});
  out_.line("{} {}{};", type_of(value), expressions_[value].text,
            initial.empty() ? "" : " = " + initial);
}

Expression Printer::converted_for(ValueId /*destination*/, ValueId source) const {
  return value(source);
}

void Printer::assign(Span destinations, Span sources) {
  std::vector<std::string> texts;
  std::unordered_set<std::string> assigned;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    texts.push_back(converted_for(destinations[i], sources[i]).text);
    const bool overwritten = assigned.contains(value(sources[i]).text);
    assigned.insert(value(destinations[i]).text);
    if (!overwritten) continue;
    const std::string saved = fresh_name("v");
    out_.line("const {} {} = {};", type_of(destinations[i]), saved, texts.back());
    texts.back() = saved;
  }
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (value(destinations[i]).text != texts[i])
      out_.line("{} = {};", value(destinations[i]).text, texts[i]);
  }
}

Expression Printer::spell(Opcode code, DType dtype, Expressions operands, ValueId last) const {
  code = exact_kin(code);
  std::string_view symbol = operator_for(code, dtype);
  if (code == Opcode::shl || code == Opcode::shr) {
    const bool in_range = function().is_constant(last) && function().bits(last) < bit_width(dtype);
    if (!in_range) operands[1] = infix(operands[1], "&", literal(dtype, bit_width(dtype) - 1));
  } else if ((code == Opcode::div || code == Opcode::rem) && is_integer(dtype)) {
    const bool safe = function().is_constant(last) && function().bits(last) != 0 &&
                      function().bits(last) != all_ones(dtype);
    if (safe) symbol = code == Opcode::div ? "/" : "%";
  } else if (code == Opcode::abs && is_integer(dtype) && !is_signed_integer(dtype)) {
    return operands[0];
  }
  if (!symbol.empty())
    return operands.size() == 1 ? prefix(symbol, operands[0])
                                : infix(operands[0], symbol, operands[1]);
  const std::string helper = shared_helper(code, dtype);
  return call(helper.empty() ? function_name(code, dtype) : helper, operands);
}

Expression Printer::convert(Opcode code, DType from, DType to, const Expression& operand) {
  if (code == Opcode::bit_cast) return call(formatted("bit_cast<{}>", type_name(to)), {operand});
  return call(
      is_float(from) ? formatted("{}_to_{}", type_name(from), type_name(to)) : type_name(to),
      {operand});
}

Expression Printer::expression(const Op& op) {
  if (form_of(op.code) == Form::position) return position(op);
  const Expressions operands = values(op.operands);
  const DType dtype = function().dtype(op.operands.front());
  switch (form_of(op.code)) {
    case Form::conversion:
      return convert(op.code, dtype, function().dtype(op.result()), operands[0]);
    case Form::address:
      return call(formatted("misalignment<{}>", op.attributes.length), {address(op)});
    case Form::select:
      return {formatted("{} ? {} : {}", operands[0].within(Precedence::sum),
                        operands[1].within(Precedence::sum), operands[2].within(Precedence::sum)),
              Precedence::other};
    default: return spell(op.code, dtype, operands, op.operands.back());
  }
}

std::string Printer::atomic_name(const Op& op) const {
  const DType dtype = function().dtype(op.result());
  const bool exchanges =
      op.code == Opcode::atomic_exchange || op.code == Opcode::atomic_compare_exchange;
  return formatted("{}{}", info(op.code).name,
                   size_of(dtype) < 4 && !exchanges ? '_' + type_name(dtype) : "");
}

Expression Printer::address(const Op& access) const {
  return function().equals(access.index(), 0)
             ? value(access.array())
             : infix(value(access.array()), "+", value(access.index()));
}

Expression Printer::offset_index(const Op& access, std::size_t offset) const {
  const Expression& index = value(access.index());
  return offset == 0 ? index : infix(index, "+", {formatted("{}", offset)});
}

void Printer::print_elementwise_access(const Op& op) {
  for (std::size_t k = 0; k < op.width(); ++k) {
    const std::string element =
        formatted("{}[{}]", value(op.array()).text, offset_index(op, k).text);
    if (k > 0) locate(op.line);
    if (op.code == Opcode::load) {
      define(op.results[k], {element});
    } else {
      out_.line("{} = {};", element, value(op.stored()[k]).text);
    }
  }
}

void Printer::locate(SourceLine line) {
  if (options_.line_directives) out_.locate(line);
  last_line_ = line;
}

// Whatever a checker may report gets its exact line. Arithmetic is located only where the author's
// line changes, or the code would be half directives.
void Printer::mark_line(const Op& op) {
  const bool prints = op.code != Opcode::alloc && form_of(op.code) != Form::position &&
                      (!is_pure(op.code) || !inlined_[op.result()]);
  const bool reportable = !is_pure(op.code) && op.blocks.empty();
  if (prints && (reportable || op.line.line != last_line_.line)) locate(op.line);
}

void Printer::print_ops(const Block& block) {
  for (const Op& op : block.ops) {
    mark_line(op);
    print_op(op);
  }
}

void Printer::print_op(const Op& op) {
  if (is_pure(op.code)) {
    const Expression found = expression(op);
    return form_of(op.code) == Form::position ? set_value(op.result(), found)
                                              : define(op.result(), found);
  }
  if (op.code == Opcode::if_else) return print_branch(op);
  if (is_loop(op.code)) return print_loop(op);
  if (op.code == Opcode::load || op.code == Opcode::store) return print_elementwise_access(op);
  if (form_of(op.code) == Form::intrinsic) return print_call(op, op.text);
  if (op.code != Opcode::alloc || function().space(op.result()) != Space::local)
    return print_special(op);
  set_value(op.result(), {fresh_name("array")});
  out_.line("{} {}[{}] = {{}};", type_of(op.result()), value(op.result()).text,
            op.attributes.length);
}

void Printer::print_call(const Op& op, const std::string& callee) {
  Expressions arguments;
  for (const ValueId result : op.results) {
    declare(result, "");
    arguments.push_back(value(result));
  }
  for (const ValueId operand : op.operands) arguments.push_back(value(operand));
  locate(op.line);
  out_.line("{};", call(callee, arguments).text);
}

std::string Printer::steering(const Op& /*op*/, const Expression& condition) {
  return condition.text;
}

void Printer::print_arm(const Op& op, std::size_t arm) { print_ops(op.blocks[arm]); }

void Printer::print_branch(const Op& op) {
  for (const ValueId result : op.results) declare(result, "");
  out_.open("if ({})", steering(op, value(op.operands[0])));
  for (std::size_t arm = 0; arm < 2; ++arm) {
    if (arm == 1 && op.blocks[1].ops.empty() && op.results.empty()) break;
    if (arm == 1) out_.reopen("else");
    print_arm(op, arm);
    assign(op.results, op.blocks[arm].yields);
  }
  out_.close();
}

void Printer::print_loop(const Op& op) {
  const Block& body = op.blocks.front();
  for (std::size_t i = 0; i < op.results.size(); ++i) {
    declare(op.carried()[i], converted_for(op.carried()[i], op.initials()[i]).text);
    set_value(op.results[i], value(op.carried()[i]));
  }
  if (op.code == Opcode::loop) {
    const std::string again = fresh_name("again");
    out_.line("bool {};", again);
    out_.open("do");
    print_arm(op, 0);
    out_.line("{} = {};", again, value(body.yields.back()).text);
    assign(op.carried(), op.updates());
    return out_.close(formatted(" while ({});", steering(op, {again})));
  }

  const ValueId step = op.operands[2];
  const DType dtype = function().dtype(step);
  const Expression counter{fresh_name("i")};
  set_value(body.arguments[0], counter);
  const bool may_overflow = is_signed_integer(dtype) && !function().equals(step, 1);
  const std::string advance =
      may_overflow ? "= " + spell(Opcode::add, dtype, {counter, value(step)}, step).text
                   : "+= " + value(step).text;
  if (op.attributes.is_rolled) out_.line("#pragma unroll 1");
  out_.open("for ({0} {1} = {2}; {3}; {1} {4})", type_name(dtype), counter.text,
            value(op.operands[0]).text, steering(op, infix(counter, "<", value(op.operands[1]))),
            advance);
  print_arm(op, 0);
  assign(op.carried(), op.updates());
  out_.close();
}

Expressions Printer::printf_arguments(const Op& op, const Expressions& operands,
                                      bool long_long) const {
  const PrintFormat format(op.text, op.line);
  std::string pattern = replace_all(format.pieces.front(), "%", "%%");
  for (std::size_t i = 0; i < op.operands.size(); ++i) {
    pattern += format.conversion(i, function().dtype(op.operands[i]), long_long ? "ll" : "l");
    pattern += replace_all(format.pieces[i + 1], "%", "%%");
  }
  Expressions arguments{{c_string_literal(pattern + '\n')}};
  arguments.insert(arguments.end(), operands.begin(), operands.end());
  return arguments;
}

std::size_t Printer::assertion_number(const Op& op) {
  const std::string message = formatted("{}: {}", to_string(op.line), op.text);
  const auto [entry, is_new] = assertion_numbers_.try_emplace(message, plan_.assertions.size() + 1);
  if (is_new) plan_.assertions.push_back(message);
  return entry->second;
}

// `__restrict__` lets a compiler keep an element in a register across a barrier.
bool Printer::is_unaliased(ValueId tensor) const {
  const auto touches_atomically = [&](const Op& op) {
    return form_of(op.code) == Form::atomic && op.array() == tensor;
  };
  if (function().may_alias(tensor)) return false;
  return !threads_communicate_ ||
         (!plan_.parameters[tensor].is_written && !any_op(function().body, touches_atomically));
}

Source Printer::assemble(const std::string& code,
                         std::initializer_list<std::string_view> preludes) {
  const std::string heading = formatted("// {}, generated by Iron.\n\n", plan_.entry);
  return {heading + prelude_for(code, preludes),
          name_parameters(code, function().parameters),
          std::move(plan_),
          function().fast_math,
          function().remarks,
          function().fast_math || function().contracts};
}

}  // namespace iron::emit
