#include "compiler/ir/print_format.h"
#include "runtime/cuda_sim/cluster.h"
#include "runtime/cuda_sim/steps.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron::device::cuda_sim {
namespace {

constexpr unsigned rounds_in_a_turn = 256;

Lanes lanes_that_pass(Warp& warp, const Instruction& instruction, const char* use) {
  warp.require_defined(instruction, instruction.in[0], use);
  const std::uint64_t* condition = warp.registers[instruction.in[0]].data();
  Lanes passing = 0;
  for (unsigned lane = 0; lane < simd_size; ++lane)
    passing |= static_cast<Lanes>(condition[lane] & 1) << lane;
  return passing & warp.active;
}

}  // namespace

void begin_branch(Warp& warp, const Instruction& instruction) {
  const Lanes taken = lanes_that_pass(warp, instruction, "decides this branch");
  warp.run.frames.push_back({warp.active, warp.active & ~taken});
  warp.active = taken;
  if (taken == 0) warp.run.next = instruction.target;
}

void begin_other_arm(Warp& warp, const Instruction& instruction) {
  warp.active = warp.run.frames.back().others;
  if (warp.active == 0) warp.run.next = instruction.target;
}

void begin_loop(Warp& warp, const Instruction& /*instruction*/) {
  warp.run.frames.push_back({warp.active, 0});
}

void leave_unless(Warp& warp, const Instruction& instruction) {
  warp.active = lanes_that_pass(warp, instruction, "decides whether this loop goes on");
  if (warp.active == 0) warp.run.next = instruction.target;
}

void jump_back(Warp& warp, const Instruction& instruction) {
  warp.run.next = instruction.target;
  if (++warp.run.rounds % rounds_in_a_turn == 0) warp.run.state = Warp::State::preempted;
  if (instruction.op->code == ir::Opcode::loop && std::exchange(warp.run.has_polled, false))
    warp.run.state = Warp::State::polling;
}

void rejoin(Warp& warp, const Instruction& /*instruction*/) {
  warp.active = warp.run.frames.back().outer;
  warp.run.frames.pop_back();
}

void move_values(Warp& warp, const Instruction& instruction) {
  const Slot* from = instruction.in.data();
  for (const Slot to : instruction.out) warp.registers.move(to, *from++, warp.active);
}

void finish_warp(Warp& warp, const Instruction& /*instruction*/) {
  warp.run.state = Warp::State::finished;
  for (const auto& [lane, stores] : warp.run.stores) {
    if (warp.run.clocks.of(lane).seen.time_of(stores.reader) < stores.latest) {
      warp.cluster->reporter().outlives_group({stores.last, warp.first_thread, only(lane), 0},
                                              warp.group->rank);
    }
  }
  Group::Run& group = warp.group->run;
  if (!group.mbarriers.empty()) group.at_exit.merge(warp.release(warp.active));
  if (warp.launched != 0) group.finished_thread = warp.first_thread;
  --group.live_warps;
  leave_barriers(warp);
}

void print_values(Warp& warp, const Instruction& instruction) {
  warp.require_all_defined(instruction, "is printed here");
  const ir::Op& op = *instruction.op;
  const ir::PrintFormat format(op.text, op.line);
  std::string& text = warp.cluster->printed();
  for (const unsigned lane : EachLane(warp.active)) {
    text += format.pieces.front();
    for (std::size_t k = 0; k < instruction.in.size(); ++k) {
      text += format.printed(k, warp.cluster->code().function->dtype(op.operands[k]),
                             warp.registers[instruction.in[k]][lane]) +
              format.pieces[k + 1];
    }
    text += '\n';
  }
}

void fail_assertion(Warp& warp, const Instruction& instruction) {
  const auto position = [&](std::size_t axis) {
    return static_cast<std::uint32_t>(warp.registers[instruction.in[axis]][first_of(warp.active)]);
  };
  throw Error(Error::Kind::assertion,
              abi::describe_assertion(
                  formatted("{}: {}", to_string(instruction.op->line), instruction.op->text),
                  warp.cluster->launch().plan().entry, {position(0), position(1), position(2)}));
}

void do_nothing(Warp& /*warp*/, const Instruction& /*instruction*/) {}

}  // namespace iron::device::cuda_sim
