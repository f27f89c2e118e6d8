// Prints a group's work for the CPU: code that runs once, around loops over vectors of threads.
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "compiler/ir/cpu_lanes.h"
#include "compiler/targets/cpu/lane_printer.h"

namespace iron::emit {
namespace {

using namespace ir;

class CpuPrinter : public LanePrinter {
 public:
  CpuPrinter(const Function& function, const Options& options) : LanePrinter(function, options) {}

  Source run() {
    locate(function().line);
    std::vector<std::string> parameters;
    for (ValueId id = 0; function().is_parameter(id); ++id) {
      const bool restricted = plan().parameters[id].is_tensor && is_unaliased(id);
      parameters.push_back(formatted("{}{} {}", parameter_type(id),
                                     restricted ? " __restrict__" : "", value(id).text));
    }
    parameters.emplace_back(
        "const Size3 group_id, const Size3 grid_size, GroupState& __restrict__ state, u32* failure");
    out().open("inline void run_group(\n    {})", join(parameters, ",\n    "));
    print_ops(function().body);
    out().close();

    const std::string kernel = formatted("constexpr u32 group_threads = {};\n\n{}\n{}",
                                         plan().real_group_threads, state_struct(), out().text());
    return assemble(
        kernel + "\n}  // namespace\n\n" + entry_point(),
        {"dtypes", "cpu_base", "scalar", "cpu_vectors", "cpu_numbers", "cpu_maths", "cpu_f64",
         "cpu_memory", "cpu_threads", "cpu_tiles", "cpu_dot", "cpu_amx", "cpu_narrow_dot"});
  }

 protected:
  Expression position(const Op& op) override {
    if (op.code == Opcode::thread_index) return {"thread"};
    return {formatted("{}.{}", info(op.code).name, "xyz"[op.attributes.axis])};
  }

  void print_op(const Op& op) override {
    if (op.code == Opcode::alloc && (!in_lanes_ || function().space(op.result()) == Space::shared))
      return print_group_array(op);
    if (op.code == Opcode::each_thread) return print_each_thread(op);
    if (synchronizes(op.code)) return print_collective(op);
    if (is_streamed(op))
      out().line("{};", call("fetch_later", {value(op.array()), value(op.index())}).text);
    if (!is_loop(op.code) || in_lanes_) return LanePrinter::print_op(op);
    update_in_place(op);
    const bool outer = std::exchange(in_rounds_, true);
    LanePrinter::print_op(op);
    in_rounds_ = outer;
  }

  // Outside the loops over threads, a varying value is an array with a vector for each round.
  void declare(ValueId id, const std::string& initial) override {
    if (in_lanes_ || !is_vector(id)) return LanePrinter::declare(id, initial);
    const std::string name = fresh_name("v");
    fields_.push_back(formatted("{} {}[vectors_for(group_threads)];", type_of(id), name));
    set_value(id, {formatted("state.{}{}", name, subscript)});
    if (!initial.empty()) out().line("{} {} = {};", thread_loop, value(id).text, initial);
  }

  void assign(Span destinations, Span sources) override {
    if (in_lanes_) return LanePrinter::assign(destinations, sources);
    // Vectors go first, since they may be made from the scalars' old values.
    for (const bool vectors : {true, false}) {
      Values to;
      Values from;
      for (std::size_t i = 0; i < sources.size(); ++i) {
        if (is_vector(destinations[i]) != vectors ||
            value(destinations[i]).text == value(sources[i]).text)
          continue;
        to.push_back(destinations[i]);
        from.push_back(sources[i]);
      }
      if (to.empty()) continue;
      if (vectors) out().open("{}", thread_loop);
      LanePrinter::assign(to, from);
      if (vectors) out().close();
    }
  }

 private:
  static constexpr std::string_view thread_loop =
      "for (u32 thread = 0; thread < group_threads; thread += lanes)";
  static constexpr std::string_view subscript = "[thread / lanes]";

  std::string parameter_type(ValueId id) {
    const abi::Parameter& parameter = plan().parameters[id];
    return formatted("{}{}{}", parameter.is_written ? "" : "const ", type_of(id),
                     parameter.is_tensor ? "*" : "");
  }

  Expression whole_array(ValueId id) const {
    const std::string& element = value(id).text;
    return {element.substr(0, element.size() - subscript.size())};
  }

  // When a loop's last block of threads makes a carried value, it can write over the old one.
  void update_in_place(const Op& loop) {
    const std::vector<Op>& ops = loop.blocks.front().ops;
    if (ops.empty() || ops.back().code != Opcode::each_thread) return;
    const std::unordered_set carried(loop.carried().begin(), loop.carried().end());
    if (std::ranges::any_of(loop.updates(), [&](ValueId id) { return carried.contains(id); }))
      return;
    const std::unordered_set made(ops.back().results.begin(), ops.back().results.end());
    for (std::size_t i = 0; i < loop.results.size(); ++i) {
      if (made.contains(loop.updates()[i])) homes_[loop.updates()[i]] = loop.carried()[i];
    }
  }

  // Threads that read several places in each round of the group's loop hide the stream from the
  // processor's own prefetcher.
  bool is_streamed(const Op& op) const {
    return op.code == Opcode::load && streams_ && function().space(op.array()) == Space::device &&
           uniformity()[op.index()].has_stride(static_cast<std::int64_t>(op.width()));
  }

  // A copy of a tile's row would spend as long on its counter as on its elements.
  static bool is_worth_unrolling(const Op& loop) {
    constexpr std::size_t most_ops = 12;
    const Block& body = loop.blocks.front();
    return loop.attributes.length != 0 && body.ops.size() <= most_ops &&
           count_ops(body) == body.ops.size();
  }

  void print_each_thread(const Op& op) {
    for (const ValueId result : op.results) {
      homes_.contains(result) ? set_value(result, value(homes_[result])) : declare(result, "");
    }
    const std::string count =
        op.attributes.length == 0 ? "group_threads" : formatted("{}", op.attributes.length);
    if (is_worth_unrolling(op)) out().line("#pragma GCC unroll 4");
    out().open("for (u32 thread = 0; thread < {}; thread += lanes)", count);
    in_lanes_ = true;
    streams_ = in_rounds_ && op.attributes.length == 0;
    set_mask("all_lanes");
    if (threads_of(function(), op) % max_cpu_lanes != 0) {
      set_mask("present");
      out().line("const Mask present = lanes_below({} - thread);", count);
    }
    print_ops(op.blocks.front());
    assign(op.results, op.blocks.front().yields);
    in_lanes_ = false;
    streams_ = false;
    out().close();
  }

  void print_group_array(const Op& op) {
    const bool is_shared = function().space(op.result()) == Space::shared;
    const std::string name = fresh_name(is_shared ? "shared" : "array");
    fields_.push_back(formatted("alignas(64) {} {}{}[{}];", type_of(op.result()), name,
                                is_shared ? "" : "[vectors_for(group_threads)]",
                                op.attributes.length));
    set_value(op.result(), {formatted("state.{}{}", name, is_shared ? "" : subscript)});
    if (!is_shared) out().line("__builtin_memset(state.{0}, 0, sizeof state.{0});", name);
  }

  void print_collective(const Op& op) {
    Expressions arguments;
    for (const ValueId operand : op.operands) arguments.push_back(whole_array(operand));
    std::string name(info(op.code).name);
    if (op.code != Opcode::simd_ballot && op.code != Opcode::simd_shuffle &&
        op.code != Opcode::simd_prefix_exclusive_sum) {
      const Opcode combiner = combiner_of(op.code);
      const DType dtype = function().dtype(op.result());
      name = form_of(op.code) == Form::group ? "group_reduce" : "simd_reduce";
      arguments.push_back(literal(dtype, identity_of(combiner, dtype)));
      arguments.push_back({formatted("[](auto a, auto b) {{ return {}; }}",
                                     spell(combiner, dtype, {{"a"}, {"b"}}, op.result()).text)});
    }
    name += "<group_threads>";
    if (form_of(op.code) == Form::group) return define(op.result(), call(name, arguments));
    declare(op.result(), "");
    arguments.insert(arguments.begin(), whole_array(op.result()));
    out().line("{};", call(name, arguments).text);
  }

  std::string state_struct() const {
    CodeWriter code;
    code.open("struct GroupState");
    for (const std::string& field : fields_) code.line("{}", field);
    code.close(";");
    return code.text();
  }

  std::string entry_point() {
    CodeWriter code;
    code.line("extern \"C\" const unsigned long {}{} = sizeof(GroupState);\n", plan().entry,
              abi::cpu_state_suffix);
    code.open(
        "extern \"C\" void {}(void* const* arguments, const u32* sizes, u64 first, u64 end,\n    void* state, u32* failure)",
        plan().entry);
    std::vector<std::string> arguments;
    for (ValueId id = 0; function().is_parameter(id); ++id) {
      arguments.push_back(formatted("argument{}", id));
      code.line("const auto {} = *({}*)arguments[{}];", arguments.back(), parameter_type(id), id);
    }
    arguments.emplace_back("groups.id, groups.grid_size, *(GroupState*)state, failure");
    code.open("for (Groups groups(sizes, first, end); groups.remaining != 0; groups.advance())");
    code.line("run_group({});", join(arguments));
    code.close();
    code.close();
    return code.text();
  }

  bool in_lanes_ = false;
  bool in_rounds_ = false;
  bool streams_ = false;
  std::vector<std::string> fields_;
  std::unordered_map<ValueId, ValueId> homes_;
};

}  // namespace

Source emit_cpu(const Function& function, const Options& options) {
  return CpuPrinter(function, options).run();
}

}  // namespace iron::emit
