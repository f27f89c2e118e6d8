#include <map>
#include <utility>

#include "compiler/emit/printer.h"
#include "compiler/ir/shared_arrays.h"
#include "compiler/ir/uniformity.h"
#include "compiler/ir/walk.h"
#include "compiler/targets/cuda/asm_statement.h"
#include "compiler/targets/cuda/instructions.h"
#include "compiler/targets/cuda/loop_invariance.h"
#include "support/errors.h"

namespace iron::emit {
namespace {

using namespace ir;

// More shared memory than this has to be asked for at launch.
constexpr std::size_t max_static_shared_bytes = 48 << 10;

bool involves_lanes(const Op& op) {
  return form_of(op.code) == Form::simd || op.code == Opcode::simd_barrier;
}

class CudaPrinter : public Printer {
 public:
  CudaPrinter(const Function& function, const Options& options)
      : Printer(function, options),
        uniformity_(function, {}),
        invariance_(function),
        definitions_(find_definitions(function)) {}

  Source run() {
    const auto has = [&](Opcode code) {
      return any_op(function().body, [&](const Op& op) { return op.code == code; });
    };
    if (has(Opcode::grid_size)) plan().hidden.push_back(abi::Hidden::grid_size);
    if (has(Opcode::trap)) plan().hidden.push_back(abi::Hidden::failure);
    plan().awaits_predecessor = has(Opcode::await_predecessor);
    walk(function().body, [&](const Op& op) {
      if (op.code == Opcode::precomputed)
        precomputed_words_ = std::max(precomputed_words_, op.attributes.first + 1);
    });
    if (precomputed_words_ > 0) plan().hidden.push_back(abi::Hidden::precomputed);
    find_tensor_maps();
    if (has(Opcode::workspace)) plan().hidden.push_back(abi::Hidden::workspace);
    plan().shared_is_dynamic = plan().shared_bytes > max_static_shared_bytes ||
                               has(Opcode::wgmma) || has(Opcode::tensor_map);

    locate(function().line);
    // ptxas lets warps trade registers only if it knows how many each starts with.
    out().line("extern \"C\" __global__ void __launch_bounds__({}{}){}", plan().real_group_threads,
               has_producer() ? formatted(", {}", function().required_schedule().resident) : "",
               plan().cluster > 1 ? formatted(" __cluster_dims__({}, 1, 1)", plan().cluster) : "");
    out().open("{}({})", plan().entry, join(parameters()));
    declare_shared_arrays();
    if (has(Opcode::tensor_map)) out().line("tensor_maps.prefetch();");
    if (plan().real_group_threads % simd_size != 0 && any_op(function().body, involves_lanes)) {
      mask_ = fresh_name("mask");
      out().line("const u32 {} = lanes_below({});", mask_, plan().real_group_threads);
    }
    print_ops(function().body);
    out().close();
    Source source =
        assemble(out().text(), {"dtypes", "cuda_base", "scalar", "cuda_conversions", "cuda_atomics",
                                "cuda", "cuda_pairs", "cuda_tiles", "cuda_hopper"});
    for (const auto& [name, definition] : callees_) source.prelude += definition + '\n';
    return source;
  }

 protected:
  Expression position(const Op& op) override {
    if (op.code == Opcode::thread_index) return {"threadIdx.x"};
    if (op.code == Opcode::has_workspace) return {"u32(workspace != nullptr)"};
    if (op.code == Opcode::launched_groups) return {"gridDim.x"};
    if (op.code == Opcode::precomputed)
      return {formatted("precomputed.words[{}]", op.attributes.first)};
    return {formatted("{}.{}", op.code == Opcode::group_id ? "blockIdx" : "grid_size",
                      "xyz"[op.attributes.axis])};
  }

  Expression expression(const Op& op) override {
    if (form_of(op.code) == Form::machine || op.code == Opcode::shared_address)
      return call(callee(op), values(op.operands));
    if (exact_kin(op.code) != op.code && function().dtype(op.result()) == f32)
      return call(info(op.code).name, values(op.operands));
    // These saturate, and make 0 of a NaN, as Iron's casts do.
    if (op.code == Opcode::cast && function().dtype(op.operands[0]) == f32) {
      const DType to = function().dtype(op.result());
      if (to == i32 || to == u32)
        return call(to == i32 ? "__float2int_rz" : "__float2uint_rz", values(op.operands));
    }
    const auto applies_constant = [&](const Op* found, Opcode code) {
      return found != nullptr && found->code == code && function().dtype(found->result()) == u32 &&
             function().is_constant(found->operands[1]);
    };
    const bool sets = applies_constant(&op, Opcode::bit_or);
    const Op* inner =
        sets || applies_constant(&op, Opcode::bit_xor) ? definitions_[op.operands[0]] : nullptr;
    if (!applies_constant(inner, Opcode::bit_and)) return Printer::expression(op);
    // Only a mask for two halves needs the help.
    if (!sets && function().bits(inner->operands[1]) <= 0xFFFF) return Printer::expression(op);
    return call(sets ? "keep_and_set" : "keep_and_flip",
                {value(inner->operands[0]), value(inner->operands[1]), value(op.operands[1])});
  }

  std::string function_name(Opcode code, DType dtype) const override {
    const std::string_view name = info(code).name;
    if (!is_float(dtype)) return std::string(name);
    if (code == Opcode::rsqrt && dtype == f32 && !function().fast_math) return "reciprocal_sqrt";
    const bool prefixed = code == Opcode::abs || code == Opcode::min || code == Opcode::max;
    return formatted("{}{}{}", prefixed ? "f" : "", name, dtype == f32 ? "f" : "");
  }

  void print_op(const Op& op) override {
    if (op.code == Opcode::tensor_map) return print_tensor_map(op);
    if (op.code == Opcode::wgmma) return print_wgmma(op);
    if (op.code == Opcode::wgmma_wait) return print_wgmma_wait(op);
    if (op.code == Opcode::inline_ptx) return print_inline_ptx(op);
    if (op.code == Opcode::workspace) return set_value(op.result(), {"workspace"});
    if (form_of(op.code) == Form::intrinsic) return print_call(op, callee(op));
    if (op.attributes.in_words) return print_words(op);
    if (is_wide_access(op) && op.attributes.is_aligned) return print_aligned_access(op);
    if (is_wide_access(op))
      return op.code == Opcode::load ? print_wide_load(op) : print_wide_store(op);
    if (is_guarded_wide_load(op)) return print_guarded_wide_load(op);
    if (op.blocks.empty() || !tracks_lanes(op)) return Printer::print_op(op);
    const std::string outer = mask_;
    mask_ = fresh_name("mask");
    outer_masks_.push_back(outer);
    out().line("u32 {} = {};", mask_, outer);
    Printer::print_op(op);
    outer_masks_.pop_back();
    mask_ = outer;
  }

  std::string steering(const Op& op, const Expression& condition) override {
    return tracks_lanes(op) ? call("narrow_to", {{mask_}, condition}).text : condition.text;
  }

  void print_arm(const Op& op, std::size_t arm) override {
    if (arm == 1 && tracks_lanes(op)) out().line("{0} = {1} & ~{0};", mask_, outer_masks_.back());
    Printer::print_arm(op, arm);
  }

  void print_special(const Op& op) override {
    Expressions operands = values(op.operands);
    const std::string name(info(op.code).name);
    if (form_of(op.code) == Form::atomic) {
      operands = values(op.stored());
      operands.insert(operands.begin(), address(op));
      const Expression old =
          call(op.attributes.has_fences ? "fenced_add" : atomic_name(op), operands);
      return is_used(op.result()) ? define(op.result(), old) : statement(old);
    }
    if (form_of(op.code) == Form::simd) {
      operands.insert(operands.begin(), {mask_});
      return define(op.result(), call(name, operands));
    }
    switch (op.code) {
      case Opcode::alloc: return;
      case Opcode::barrier:
        if (!has_producer()) return out().line("__syncthreads();");
        return out().line("group_barrier<{}>();", function().required_schedule().group.x);
      case Opcode::simd_barrier: return out().line("__syncwarp({});", mask_);
      case Opcode::fence: return out().line("__threadfence();");
      case Opcode::print: return statement(call("printf", printf_arguments(op, operands, true)));
      case Opcode::trap:
        operands.insert(operands.begin(), {{"failure"}, literal(u32, assertion_number(op))});
        return statement(call("fail_assertion", operands));
      default: throw internal_error("CUDA has no {}", name);
    }
  }

 private:
  bool has_producer() const { return function().required_schedule().producer_threads > 0; }

  std::string callee(const Op& op) {
    const Callee found = callee_of(function(), op);
    if (!found.definition.empty()) callees_[found.name] = found.definition;
    return found.name;
  }

  void statement(const Expression& expression) { out().line("{};", expression.text); }

  // `__activemask()` says who happens to be converged, and not who took this path. So the lanes
  // vote at each divergent branch that holds a SIMD-group op.
  bool tracks_lanes(const Op& op) const {
    return uniformity_.diverges(op) && any_op(op, involves_lanes);
  }

  // Loads through a restricted pointer may be moved above the wait for the kernel that stores
  // there. And ptxas sinks them into a batch of `wgmma`s, which then waits for their addresses.
  bool may_restrict(ValueId tensor) {
    const abi::Parameter& parameter = plan().parameters[tensor];
    const auto loads = [&](const Op& op) {
      return op.code == Opcode::load && op.array() == tensor;
    };
    const auto loads_beside_products = [&](const Op& op) {
      return op.code == Opcode::for_range &&
             std::ranges::count(op.blocks[0].ops, Opcode::wgmma, &Op::code) > 0 &&
             std::ranges::any_of(op.blocks[0].ops, loads);
    };
    return is_unaliased(tensor) && !any_op(function().body, loads_beside_products) &&
           (!plan().awaits_predecessor || (parameter.is_written && !parameter.is_read));
  }

  std::vector<std::string> parameters() {
    std::vector<std::string> list;
    for (ValueId id = 0; function().is_parameter(id); ++id) {
      const abi::Parameter& parameter = plan().parameters[id];
      const std::string_view pointer = may_restrict(id) ? "* __restrict__" : "*";
      list.push_back(formatted("{}{}{} {}", parameter.is_written ? "" : "const ", type_of(id),
                               parameter.is_tensor ? pointer : "", value(id).text));
    }
    for (const abi::Hidden hidden : plan().hidden) {
      if (hidden == abi::Hidden::tensor_maps) {
        list.push_back(formatted("const __grid_constant__ TensorMaps<{}> tensor_maps",
                                 plan().tensor_maps.size()));
      } else if (hidden == abi::Hidden::precomputed) {
        list.push_back(formatted("const Precomputed<{}> precomputed", precomputed_words_));
      } else if (hidden == abi::Hidden::workspace) {
        list.emplace_back("u32* workspace");
      } else {
        list.emplace_back(hidden == abi::Hidden::grid_size ? "const uint3 grid_size"
                                                           : "u32* failure");
      }
    }
    return list;
  }

  void declare_shared_arrays() {
    if (plan().shared_is_dynamic)
      out().line("extern __shared__ __align__(1024) u8 shared_bytes[];");
    for (const auto& [array, offset] : shared_offsets(function())) {
      const std::string name = fresh_name("shared");
      const std::string type = type_of(array->result());
      set_value(array->result(), {name});
      if (plan().shared_is_dynamic) {
        out().line("{0}* const {1} = ({0}*)(shared_bytes + {2});", type, name, offset);
      } else {
        out().line("__shared__ __align__(16) {} {}[{}];", type, name, array->attributes.length);
      }
    }
  }

  void find_tensor_maps() {
    auto& maps = plan().tensor_maps;
    walk(function().body, [&](const Op& op) {
      const auto map = op.code == Opcode::tensor_map ? tensor_map_of(function(), definitions_, op)
                                                     : std::nullopt;
      if (map && maps.size() < abi::max_tensor_maps && std::ranges::find(maps, *map) == maps.end())
        maps.push_back(*map);
    });
    if (!maps.empty()) plan().hidden.push_back(abi::Hidden::tensor_maps);
  }

  void print_tensor_map(const Op& op) {
    const auto& maps = plan().tensor_maps;
    const auto own = tensor_map_of(function(), definitions_, op);
    const auto found = own ? std::ranges::find(maps, *own) : maps.end();
    if (op.attributes.suits_tma) {
      if (found == maps.end()) throw internal_error("{} has lost a tensor map", function().name);
      plan().required_maps |= 1U << (found - maps.begin());
    }
    define(op.result(), found == maps.end()
                            ? literal(u64, 0)
                            : Expression{formatted("tensor_maps.find({})", found - maps.begin())});
  }

  // Copies values to an array whose registers an instruction may take, and returns its name.
  std::string pinned(Span ids, std::string_view stem, bool is_renewed = false) {
    const std::string name = fresh_name(stem);
    std::vector<std::string> elements;
    for (const ValueId id : ids) elements.push_back(value(id).text);
    out().line("{} {}[] = {{{}}};", type_of(ids[0]), name, join(elements));
    if (is_renewed) out().line("renew({});", name);
    out().line("pin({});", name);
    return name;
  }

  void print_wgmma(const Op& op) {
    const std::string step = callee(op);
    const std::size_t left_operands = left_operands_of(function(), op);
    const Span initial = Span(op.operands).first(op.results.size());
    bool keeps_sums =
        std::ranges::any_of(initial, [&](ValueId v) { return !function().equals(v, 0); });
    const std::string sums = keeps_sums ? pinned(initial, "sums") : fresh_name("sums");
    if (!keeps_sums) out().line("{} {}[{}];", type_of(initial[0]), sums, initial.size());
    std::vector<Expression> calls;
    const auto start_calls = [&] {
      out().line("wgmma_begin();");
      for (const Expression& instruction : std::exchange(calls, {})) statement(instruction);
    };
    // A deep operand in registers goes in parts, so that one is made while another is multiplied.
    const bool is_in_parts =
        left_operands > 1 && op.operands.size() - initial.size() > 8 * (left_operands + 1);
    if (op.attributes.is_ordered) out().line("end_basic_block();");
    for (Span rest = Span(op.operands).subspan(initial.size()); !rest.empty();
         rest = rest.subspan(left_operands + 1)) {
      Expressions arguments{{sums}};
      if (left_operands == 1) {
        arguments.push_back(value(rest[0]));
      } else {
        const Span words = rest.first(left_operands);
        const bool is_invariant = std::ranges::any_of(
            words, [&](ValueId word) { return invariance_.may_be_invariant(word, op); });
        const std::string left = pinned(words, "left", is_invariant);
        for (std::size_t k = 0; k < left_operands; ++k)
          arguments.push_back({formatted("{}[{}]", left, k)});
      }
      arguments.push_back(value(rest[left_operands]));
      arguments.push_back({std::exchange(keeps_sums, true) ? "true" : "false"});
      calls.push_back(call(step, arguments));
      if (is_in_parts && calls.size() == 4) start_calls();
    }
    if (!calls.empty()) start_calls();
    out().line("wgmma_commit();");
    name_elements(op.results, sums);
  }

  void print_inline_ptx(const Op& op) {
    for (const ValueId result : op.results) declare(result, "");
    locate(op.line);
    out().line("{};", asm_statement(op, values(op.results), values(op.operands)));
  }

  void print_wgmma_wait(const Op& op) {
    out().line("wgmma_wait<{}>();", op.attributes.pending);
    if (!op.operands.empty()) name_elements(op.results, pinned(op.operands, "sums"));
  }

  void name_elements(Span ids, const std::string& array) {
    for (std::size_t k = 0; k < ids.size(); ++k) set_value(ids[k], {formatted("{}[{}]", array, k)});
  }

  void print_words(const Op& op) {
    if (op.code == Opcode::store) {
      Expressions arguments = values(op.stored());
      arguments.insert(arguments.begin(), address(op));
      return statement(
          call(op.attributes.is_streaming ? "store_words_once" : "store_words", arguments));
    }
    const std::string pack = fresh_name("pack");
    out().line("const auto {} = load_aligned<{}>((const u32*)({}));", pack, op.width(),
               address(op).text);
    name_elements(op.results, pack + ".element");
  }

  void print_aligned_access(const Op& op) {
    if (op.code == Opcode::store) {
      Expressions arguments = values(op.stored());
      arguments.insert(arguments.begin(), address(op));
      return statement(call("store_aligned", arguments));
    }
    const std::string pack = fresh_name("pack");
    out().line("const auto {} = load_aligned<{}>({});", pack, op.width(), address(op).text);
    name_elements(op.results, pack + ".element");
  }

  bool is_wide_access(const Op& op) const {
    return accesses_memory(op.code) && op.width() > 1 &&
           function().space(op.array()) != Space::local;
  }

  bool is_guarded_wide_load(const Op& op) const {
    if (op.code != Opcode::if_else || op.blocks[0].ops.empty() || !op.blocks[1].ops.empty())
      return false;
    const Op& last = op.blocks[0].ops.back();
    return last.code == Opcode::load && is_wide_access(last) && !last.attributes.is_aligned &&
           !last.attributes.in_words && op.blocks[0].yields == last.results && !tracks_lanes(op);
  }

  void print_wide_load(const Op& op) {
    last_pack_ = fresh_name("pack");
    const bool streams = op.attributes.is_streaming && function().is_parameter(op.array()) &&
                         !plan().parameters[op.array()].is_written;
    const std::string_view once = plan().awaits_predecessor ? "load_once_in_order" : "load_once";
    out().line("const auto {} = {}<{}>({});", last_pack_, streams ? once : "load_wide", op.width(),
               address(op).text);
    name_elements(op.results, last_pack_);
  }

  // The elements leave the branch still packed. To unpack them inside it would wait for the load.
  void print_guarded_wide_load(const Op& op) {
    const std::string pack = fresh_name("pack");
    const std::string maker = formatted("pack_of<{}>", type_of(op.results.front()));
    out().line("auto {} = {};", pack, call(maker, values(op.blocks[1].yields)).text);
    out().open("if ({})", value(op.operands[0]).text);
    print_ops(op.blocks[0]);
    out().line("{} = {};", pack, last_pack_);
    out().close();
    name_elements(op.results, pack);
  }

  // One instruction rounds and packs two floats, and is quicker than the one that rounds just one.
  void print_wide_store(const Op& op) {
    const DType dtype = function().dtype(op.array());
    const auto is_rounded = [&](ValueId id) {
      return definitions_[id] != nullptr && definitions_[id]->code == Opcode::cast;
    };
    const auto unrounded = [&](std::size_t k) {
      return value(definitions_[op.stored()[k]]->operands[0]);
    };
    Expression pack = call(formatted("pack_of<{}>", type_of(op.array())), values(op.stored()));
    if ((dtype == f16 || dtype == bf16) && op.width() % 2 == 0 &&
        std::ranges::all_of(op.stored(), is_rounded)) {
      Expressions pairs;
      for (std::size_t k = 0; k < op.width(); k += 2) {
        pairs.push_back(
            call(formatted("pair_to_{}", type_of(op.array())), {unrounded(k), unrounded(k + 1)}));
      }
      pack = call("pack_of_pairs", pairs);
    }
    statement(call("store_wide", {address(op), pack}));
  }

  Uniformity uniformity_;
  LoopInvariance invariance_;
  std::vector<const Op*> definitions_;
  std::map<std::string, std::string> callees_;
  std::uint32_t precomputed_words_ = 0;
  std::string last_pack_;
  std::string mask_ = "all_lanes";
  std::vector<std::string> outer_masks_;
};

}  // namespace

Source emit_cuda(const Function& function, const Options& options) {
  return CudaPrinter(function, options).run();
}

}  // namespace iron::emit
