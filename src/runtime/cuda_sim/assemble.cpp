#include <map>

#include "compiler/ir/shared_arrays.h"
#include "compiler/ir/walk.h"
#include "compiler/scalar/inline_ptx.h"
#include "compiler/targets/cuda/instructions.h"
#include "runtime/cuda_sim/allocate_registers.h"
#include "runtime/cuda_sim/steps.h"
#include "support/errors.h"

namespace iron::device::cuda_sim {
namespace {

using ir::Op;
using ir::Opcode;
using ir::ValueId;
using ir::Values;

Step step_of_opcode(Opcode code) {
  using enum Opcode;
  switch (code) {
    case opaque: return move_values;
    case settle:
    case workspace:
    case release_successor:
    case mbarrier_init_fence: return do_nothing;
    case print: return print_values;
    case trap: return fail_assertion;
    case simd_shuffle: return shuffle_lanes;
    case simd_ballot: return take_ballot;
    case elect: return elect_lane;
    case vector_add: return add_vector;
    case load_matrices: return cuda_sim::load_matrices;
    case store_matrices: return cuda_sim::store_matrices;
    case simd_barrier: return synchronize_lanes;
    case barrier:
    case producer_barrier:
    case launch_barrier:
    case cluster_barrier: return arrive_at_barrier;
    case fence: return fence_memory;
    case proxy_fence:
    case global_proxy_fence: return fence_proxies;
    case await_predecessor: return cuda_sim::await_predecessor;
    case take_registers:
    case give_up_registers: return trade_registers;
    case mbarrier_init: return init_mbarrier;
    case mbarrier_arrive:
    case mbarrier_arrive_remote:
    case mbarrier_expect: return arrive_at_mbarrier;
    case async_arrive: return arrive_after_copies;
    case mbarrier_wait: return wait_at_mbarrier;
    case async_copy: return start_copy;
    case async_commit: return commit_copies;
    case async_wait: return await_copies;
    case tensor_map: return find_tensor_map;
    case tma_load: return load_box;
    case tma_store:
    case tma_add: return store_box;
    case tma_commit: return commit_stores;
    case tma_wait_reads:
    case tma_wait_writes: return await_stores;
    case mma: return multiply_in_warp;
    case wgmma: return start_product;
    case wgmma_wait: return await_products;
    default: return nullptr;
  }
}

Step step_of(const ir::Function& function, const Op& op) {
  if (const Step step = step_of_opcode(op.code)) return step;
  if (op.code == Opcode::inline_ptx) throw passes::ptx_refusal(op);
  const auto is_local = [&](ValueId array) { return function.space(array) == ir::Space::local; };
  switch (ir::form_of(op.code)) {
    case ir::Form::position: return read_position;
    case ir::Form::address: return find_address;
    case ir::Form::alloc: return is_local(op.result()) ? clear_local : do_nothing;
    case ir::Form::load: return is_local(op.array()) ? load_local : load_memory;
    case ir::Form::store: return is_local(op.array()) ? store_local : store_memory;
    case ir::Form::atomic: return access_atomically;
    case ir::Form::simd: return reduce_lanes;
    case ir::Form::machine: return compute_lanes;
    default: break;
  }
  if (ir::is_elementwise(op.code)) return compute_lanes;
  throw internal_error("{}: sim cannot run the op {} {}", to_string(op.line),
                       ir::info(op.code).name, op.text);
}

// Until registers are allocated, an operand is a value of the IR, or a temporary that follows them.
class Assembler {
 public:
  Assembler(std::shared_ptr<const ir::Function> lowered, const abi::LaunchPlan& plan)
      : function_(lowered.get()),
        plan_(&plan),
        definitions_(ir::find_definitions(*lowered)),
        operands_(lowered->values.size()),
        depths_(lowered->values.size()) {
    code_.function = std::move(lowered);
  }

  Code run() {
    list_arrays();
    const Op whole{.line = function_->line};
    site_of(whole.line);
    add_block(function_->body);
    add(whole, {finish_warp}).op = nullptr;
    allocate_registers(code_, operands_, loops_);
    return std::move(code_);
  }

 private:
  using Span = std::span<const ValueId>;

  void add_array(ValueId value, Array array) {
    operands_[value].array = static_cast<std::uint32_t>(code_.arrays.size());
    code_.arrays.push_back(std::move(array));
  }

  void add_allocation(const Op& alloc, std::size_t start) {
    const ValueId array = alloc.result();
    add_array(array, {"", function_->space(array), function_->dtype(array), alloc.attributes.length,
                      static_cast<std::uint32_t>(start), alloc.line.line});
  }

  void list_arrays() {
    for (ValueId value = 0; function_->is_parameter(value); ++value) {
      add_array(value, {function_->parameters[value].name, function_->space(value),
                        function_->dtype(value)});
      if (function_->space(value) == ir::Space::none) operands_[value].array.reset();
    }
    code_.arrays.push_back({"workspace", ir::Space::device, u32});
    for (const auto& [alloc, offset] : ir::shared_offsets(*function_))
      add_allocation(*alloc, offset);
    ir::walk(function_->body, [&](const Op& op) {
      if (op.code == Opcode::workspace)
        operands_[op.result()].array = static_cast<std::uint32_t>(code_.workspace());
      if (op.code != Opcode::alloc || function_->space(op.result()) != ir::Space::local) return;
      add_allocation(op, code_.registers);
      code_.registers += static_cast<Slot>(op.attributes.length);
    });
  }

  std::uint32_t site_of(SourceLine line) {
    const auto [place, is_new] = sites_.try_emplace({line.file, line.line}, code_.sites.size());
    if (is_new) code_.sites.push_back({{line.file, line.line}});
    return static_cast<std::uint32_t>(place->second);
  }

  std::uint32_t here() const { return static_cast<std::uint32_t>(code_.instructions.size()); }

  Instruction& add(const Op& op, Instruction instruction) {
    instruction.op = &op;
    instruction.number = here();
    instruction.site = site_of(op.line.line != 0 ? op.line : function_->line);
    return code_.instructions.emplace_back(std::move(instruction));
  }

  ValueId temporary() {
    operands_.emplace_back();
    return static_cast<ValueId>(operands_.size() - 1);
  }

  void add_computation(const Op& op, Opcode code, Values operands, ValueId result, DType dtype) {
    const DType operand = function_->dtype(operands.back());
    Instruction& added =
        add(op, {compute_lanes, std::move(operands), {result}, nullptr, code, operand, dtype});
    added.compute = lane_function_for(added);
  }

  // All the sources are read before any destination is written.
  void add_moves(const Op& op, Span destinations, Span sources) {
    Values to;
    Values from;
    for (std::size_t k = 0; k < sources.size(); ++k) {
      if (sources[k] == destinations[k]) continue;
      to.push_back(destinations[k]);
      from.push_back(sources[k]);
    }
    if (std::ranges::find_first_of(from, to) != from.end()) {
      Values saved(from.size());
      std::ranges::generate(saved, [&] { return temporary(); });
      add(op, {move_values, std::exchange(from, saved), saved});
    }
    if (!to.empty()) add(op, {move_values, from, to});
  }

  void add_branch(const Op& op) {
    std::uint32_t skip = add(op, {begin_branch, op.operands}).number;
    for (const ir::Block& arm : op.blocks) {
      add_block(arm);
      add_moves(op, op.results, arm.yields);
      code_.instructions[skip].target = here();
      if (&arm == op.blocks.data()) skip = add(op, {begin_other_arm}).number;
    }
    add(op, {rejoin});
  }

  void add_loop(const Op& op) {
    const ir::Block& body = op.blocks.front();
    const bool counts = op.code == Opcode::for_range;
    const ValueId goes_on = temporary();
    add_moves(op, op.carried(), op.initials());
    if (counts) add(op, {move_values, {op.operands[0]}, {body.arguments[0]}});
    const std::uint32_t start = add(op, {begin_loop}).number + 1;
    std::uint32_t exit = 0;
    if (counts) {
      add_computation(op, Opcode::lt, {body.arguments[0], op.operands[1]}, goes_on, boolean);
      exit = add(op, {leave_unless, {goes_on}}).number;
    }
    ++depth_;
    for (const ValueId argument : body.arguments) depths_[argument] = depth_;
    add_block(body);
    --depth_;
    if (!counts) add(op, {move_values, {body.yields.back()}, {goes_on}});
    add_moves(op, op.carried(), op.updates());
    if (counts) {
      add_computation(op, Opcode::add, {body.arguments[0], op.operands[2]}, body.arguments[0],
                      function_->dtype(body.arguments[0]));
    } else {
      exit = add(op, {leave_unless, {goes_on}}).number;
    }
    add(op, {jump_back}).target = start;
    loops_.push_back({start, here()});
    code_.instructions[exit].target = here();
    add(op, {rejoin});
    add_moves(op, op.results, op.carried());
  }

  std::uint32_t map_number(const Op& op) const {
    const auto& maps = plan_->tensor_maps;
    const auto own = emit::tensor_map_of(*function_, definitions_, op);
    const auto found = own ? std::ranges::find(maps, *own) : maps.end();
    return found == maps.end() ? 0 : static_cast<std::uint32_t>(found - maps.begin() + 1);
  }

  bool refills_left(const Op& op) const {
    return depth_ > 0 &&
           std::ranges::any_of(Span(op.operands).subspan(op.results.size()), [&](ValueId value) {
             return function_->dtype(value) == u32 && depths_[value] == depth_;
           });
  }

  void add_plain(const Op& op) {
    const Step step = step_of(*function_, op);
    code_.has_fence = code_.has_fence || op.code == Opcode::fence || op.attributes.has_fences;
    code_.awaits_predecessor = code_.awaits_predecessor || op.code == Opcode::await_predecessor;
    code_.has_atomics = code_.has_atomics || step == access_atomically || step == add_vector ||
                        op.code == Opcode::tma_add;
    if (step == do_nothing) return;
    Instruction& added = add(op, {step, op.operands, op.results, nullptr, ir::exact_kin(op.code)});
    if (!op.operands.empty()) added.operand = function_->dtype(op.operands.back());
    if (!op.results.empty()) added.result = function_->dtype(op.result());
    if (step == reduce_lanes) added.code = ir::combiner_of(op.code);
    if (step == reduce_lanes || step == compute_lanes) added.compute = lane_function_for(added);
    if (step == find_tensor_map) added.target = map_number(op);
    if (step == start_product) added.refills_left = refills_left(op);
    if (step == arrive_at_barrier) add(op, {wait_at_barrier, {}, {}, nullptr, op.code});
  }

  void add_block(const ir::Block& block) {
    for (const Op& op : block.ops) {
      if (op.code == Opcode::if_else) {
        add_branch(op);
      } else if (ir::is_loop(op.code)) {
        add_loop(op);
      } else {
        add_plain(op);
      }
      for (const ValueId result : op.results) depths_[result] = depth_;
    }
  }

  const ir::Function* function_;
  const abi::LaunchPlan* plan_;
  std::vector<const Op*> definitions_;
  std::vector<Operand> operands_;
  std::vector<unsigned> depths_;  // How many loops each value is defined in.
  unsigned depth_ = 0;
  std::vector<Interval> loops_;
  std::map<std::pair<std::string_view, unsigned>, std::size_t> sites_;
  Code code_;
};

}  // namespace

Code assemble(std::shared_ptr<const ir::Function> lowered, const abi::LaunchPlan& plan) {
  return Assembler(std::move(lowered), plan).run();
}

}  // namespace iron::device::cuda_sim
