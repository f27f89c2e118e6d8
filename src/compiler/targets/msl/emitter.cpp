#include <map>

#include "abi/metal_buffers.h"
#include "compiler/emit/printer.h"
#include "compiler/ir/walk.h"
#include "support/errors.h"

namespace iron::emit {
namespace {

using namespace ir;

// The buffer argument table of every Apple GPU has this many entries.
std::string_view attribute_for(Opcode position) {
  switch (position) {
    case Opcode::program_id: return "thread_position_in_grid";
    case Opcode::group_id: return "threadgroup_position_in_grid";
    case Opcode::local_id: return "thread_position_in_threadgroup";
    case Opcode::group_size: return "threads_per_threadgroup";
    case Opcode::group_count: return "threadgroups_per_grid";
    case Opcode::lane_id: return "thread_index_in_simdgroup";
    case Opcode::simd_id: return "simdgroup_index_in_threadgroup";
    default: throw internal_error("MSL is given no {}", info(position).name);
  }
}

bool has_axes(Opcode position) {
  return position != Opcode::lane_id && position != Opcode::simd_id;
}

class MslPrinter : public Printer {
 public:
  MslPrinter(const Function& function, const Options& options) : Printer(function, options) {}

  Source run() {
    const std::vector<abi::MetalBuffer> buffers = abi::metal_buffers(plan().parameters);
    if (buffers.size() > abi::max_metal_buffers) {
      throw error_at(
          function().line,
          "Metal binds at most {} tensors and scalars, where two 32-bit scalars count as one",
          abi::max_metal_buffers);
    }
    locate(function().line);
    out().open("kernel void {}(\n    {})", plan().entry, join(parameters(buffers), ",\n    "));
    for (const auto& [low, high] : buffers) {
      if (high) unpack_pair(low, *high);
    }
    walk(function().body, [&](const Op& op) {
      if (op.code != Opcode::alloc || function().space(op.result()) != Space::shared) return;
      set_value(op.result(), {fresh_name("shared")});
      out().line("threadgroup {} {}[{}];", type_of(op.result()), value(op.result()).text,
                 op.attributes.length);
    });
    print_ops(function().body);
    out().close();
    Source source = assemble(out().text(), {"msl_base", "scalar", "msl"});
    // A pragma holds from its line on, and the helpers need it too. In Apple's default mode,
    // `fast`, infinities and NaNs are undefined.
    source.prelude.insert(source.prelude.find("#include"),
                          function().fast_math ? "#pragma METAL fp math_mode(relaxed)\n\n"
                                               : formatted("#pragma METAL fp math_mode(safe)\n"
                                                           "#pragma METAL fp contract({})\n\n",
                                                           source.contracts ? "fast" : "off"));
    return source;
  }

 protected:
  Expression position(const Op& op) override {
    const std::string name(info(op.code).name);
    return {has_axes(op.code) ? formatted("{}.{}", name, "xyz"[op.attributes.axis]) : name};
  }

  std::string function_name(Opcode code, DType dtype) const override {
    using enum Opcode;
    const std::string_view name = info(code).name;
    if (!is_float(dtype) || code == copysign || code == fma) return std::string(name);
    if (code == erf || code == expm1 || code == log1p)
      return formatted("float_{}", name);  // Not in Metal.
    if ((code == min || code == max) && !function().fast_math) return formatted("float_{}", name);
    if (code == tanh) return "precise::tanh";  // The fast one is inf / inf from about 44.
    const bool prefixed = code == abs || code == min || code == max;
    return formatted("{}::{}{}", function().fast_math ? "fast" : "precise", prefixed ? "f" : "",
                     name);
  }

  void print_special(const Op& op) override {
    if (form_of(op.code) == Form::atomic) return print_atomic(op);
    if (form_of(op.code) == Form::simd) return define(op.result(), simd_call(op));
    constexpr std::string_view all_memory = "mem_flags::mem_device | mem_flags::mem_threadgroup";
    switch (op.code) {
      case Opcode::alloc: return;
      case Opcode::barrier: return out().line("threadgroup_barrier({});", all_memory);
      case Opcode::simd_barrier: return out().line("simdgroup_barrier({});", all_memory);
      case Opcode::fence:
        return out().line("atomic_thread_fence({}, memory_order_seq_cst, thread_scope_device);",
                          all_memory);
      case Opcode::print:
        return out().line(
            "{};",
            call("os_log_default.log", printf_arguments(op, values(op.operands), false)).text);
      case Opcode::trap: {
        const std::size_t number = assertion_number(op);
        const std::string message = plan().assertions.at(number - 1);
        out().line("os_log_default.log_error({});",
                   c_string_literal(replace_all(message, "%", "%%")));
        locate(op.line);
        return out().line("assert(false); return;");
      }
      default: throw internal_error("MSL has no {}", info(op.code).name);
    }
  }

 private:
  static std::string pair_name(ValueId low) { return formatted("iron_pair_{}", low); }

  void unpack_pair(ValueId low, ValueId high) {
    for (const ValueId id : {low, high}) {
      out().line("const {0} {1} = as_type<{0}>(uint({2}{3}));", type_of(id), value(id).text,
                 pair_name(low), id == low ? "" : " >> 32");
    }
  }

  std::vector<std::string> parameters(const std::vector<abi::MetalBuffer>& buffers) {
    // A fence orders plain accesses between threadgroups only in buffers that say so.
    const bool fences =
        any_op(function().body, [](const Op& op) { return op.code == Opcode::fence; });
    const std::vector<bool> read_only = find_read_only_tensors(function());
    std::vector<std::string> list;
    for (const auto& [id, high] : buffers) {
      std::string type = formatted("constant {}&", high ? "ulong" : type_of(id));
      if (function().space(id) == Space::device) {
        const std::string_view shared_by_groups = fences ? "coherent(device) " : "";
        type = formatted("{}device {}*", read_only[id] ? "const " : shared_by_groups, type_of(id));
      }
      list.push_back(formatted("{} {} [[buffer({})]]", type, high ? pair_name(id) : value(id).text,
                               list.size()));
    }
    std::map<Opcode, std::string> positions;
    walk(function().body, [&](const Op& op) {
      const Opcode code = needs_lane(op) ? Opcode::lane_id : op.code;
      if (form_of(code) != Form::position) return;
      positions[code] = formatted("{} {} [[{}]]", has_axes(code) ? "uint3" : "uint",
                                  info(code).name, attribute_for(code));
    });
    for (const auto& [code, declaration] : positions) list.push_back(declaration);
    return list;
  }

  bool needs_lane(const Op& op) const {
    if (form_of(op.code) != Form::simd || op.code == Opcode::simd_shuffle) return false;
    return op.code == Opcode::simd_ballot || size_of(function().dtype(op.result())) == 8;
  }

  Expression simd_call(const Op& op) const {
    Expressions operands = values(op.operands);
    const std::string name(info(op.code).name);
    if (needs_lane(op)) operands.push_back({std::string(info(Opcode::lane_id).name)});
    if (op.code == Opcode::simd_ballot) return call("simd_ballot_by_or", operands);
    if (op.code == Opcode::simd_shuffle)
      operands[1] = call("ushort", {infix(operands[1], "&", literal(u32, simd_size - 1))});
    return call(size_of(function().dtype(op.result())) == 8 ? name + "_64" : name, operands);
  }

  void print_atomic(const Op& op) {
    const DType dtype = function().dtype(op.result());
    const bool exchanges =
        op.code == Opcode::atomic_exchange || op.code == Opcode::atomic_compare_exchange;
    if (size_of(dtype) == 8 || (size_of(dtype) == 2 && exchanges))
      throw error_at(op.line, "Metal has no {} on {}", info(op.code).name, to_string(dtype));
    Expressions operands = values(op.stored());
    const bool is_narrow = size_of(dtype) < 4;
    const Expression word{
        formatted("({} atomic_{}*){}",
                  function().space(op.array()) == Space::device ? "device" : "threadgroup",
                  dtype == i32 ? "int" : "uint", address(op).within(Precedence::unary))};
    operands.insert(operands.begin(), is_narrow ? address(op) : word);
    const Expression result =
        call(is_narrow ? atomic_name(op)
                       : formatted("{}_{}", dtype == f32 ? "float" : "integer", info(op.code).name),
             operands);
    is_used(op.result()) ? define(op.result(), result) : out().line("{};", result.text);
  }
};

}  // namespace

Source emit_msl(const Function& function, const Options& options) {
  return MslPrinter(function, options).run();
}

}  // namespace iron::emit
