// Going through a program's steps.
#include "compiler/ir/evaluate.h"
#include "compiler/ir/print_format.h"
#include "runtime/triton/checker/launch.h"
#include "support/errors.h"

namespace iron::device::triton_checker {
namespace {

constexpr unsigned rounds_in_a_turn = 64;

// All the sources are read before any destination is written.
void assign(Program& program, std::span<const ir::ValueId> to, std::span<const ir::ValueId> from) {
  std::vector<Held> tiles;
  tiles.reserve(from.size());
  for (const ir::ValueId value : from) tiles.push_back(program.values[value]);
  for (std::size_t k = 0; k < to.size(); ++k) program.values[to[k]] = std::move(tiles[k]);
}

void drop_dead(Program& program, const Step& step) {
  for (const ir::ValueId value : step.dying) program.values[value].reset();
}

void leave_block(Program& program, std::span<const ir::ValueId> results) {
  const Step& owner = *program.frames.back().owner;
  assign(program, owner.op->results, results);
  drop_dead(program, owner);
  program.frames.pop_back();
}

// Returns whether a `for` has a round with its frame's counter.
bool begin_round(Program& program, const ir::Op& op) {
  const Word counter = program.frames.back().counter;
  const DType dtype = program.launch->code().function().dtype(op.operands[0]);
  program.values[op.blocks.front().arguments[0]] = program.pool->scalar(counter);
  const Word end = (*program.values[op.operands[1]])[0];
  return ir::evaluate(ir::Opcode::lt, dtype, boolean, {counter, end, 0}) == 1;
}

bool goes_round_again(Program& program, const Step& step) {
  const ir::Op& op = *step.op;
  if (op.code == ir::Opcode::loop) {
    const Tile& condition = *program.values[op.blocks.front().yields.back()];
    program.require_defined(step, condition, "decides whether this loop goes on");
    const bool goes_on = condition[0] != 0;
    assign(program, op.carried(), op.updates());
    return goes_on;
  }
  assign(program, op.carried(), op.updates());
  const DType dtype = program.launch->code().function().dtype(op.operands[0]);
  Word& counter = program.frames.back().counter;
  const Word stride = (*program.values[op.operands[2]])[0];
  counter = ir::evaluate(ir::Opcode::add, dtype, dtype, {counter, stride, 0}).value_or(0);
  return begin_round(program, op);
}

void end_block(Program& program) {
  Program::Frame& frame = program.frames.back();
  if (frame.owner == nullptr) {
    program.state = Program::State::ended;
    return;
  }
  const ir::Op& op = *frame.owner->op;
  if (op.code == ir::Opcode::if_else) return leave_block(program, op.blocks[frame.block].yields);
  if (!goes_round_again(program, *frame.owner)) return leave_block(program, op.carried());
  frame.next = 0;
  if (++program.rounds % rounds_in_a_turn == 0) program.state = Program::State::preempted;
  if (op.code == ir::Opcode::loop && std::exchange(program.has_polled, false))
    program.state = Program::State::polling;
}

}  // namespace

Program::State Program::resume() {
  for (state = State::running; state == State::running;) {
    Frame& frame = frames.back();
    const Steps& steps =
        frame.owner != nullptr ? frame.owner->blocks[frame.block] : launch->code().steps;
    if (frame.next == steps.size()) {
      end_block(*this);
      continue;
    }
    const Step& step = steps[frame.next++];
    step.run(*this, step);
    if (step.op->blocks.empty()) drop_dead(*this, step);
  }
  return state;
}

void Program::require_defined(const Step& step, const Tile& tile, const char* use,
                              const Tile* mask) const {
  if (tile.origins.empty()) return;
  for (std::uint32_t k = 0; k < std::max(tile.count, mask != nullptr ? mask->count : 1); ++k) {
    if (tile.origin(k) != 0 && (mask == nullptr || (*mask)[k] != 0))
      launch->reporter().undefined_value(*this, tile.origin(k), step, use);
  }
}

void take_branch(Program& program, const Step& step) {
  const Held condition = program.operand(step, 0);
  program.require_defined(step, *condition, "decides this branch");
  program.frames.push_back({&step, (*condition)[0] != 0 ? 0U : 1U});
}

void enter_loop(Program& program, const Step& step) {
  const ir::Op& op = *step.op;
  assign(program, op.carried(), op.initials());
  program.frames.push_back({&step});
  if (op.code == ir::Opcode::loop) return;
  for (const ir::ValueId bound : op.controls())
    program.require_defined(step, *program.values[bound], "decides how often this loop runs");
  program.frames.back().counter = (*program.operand(step, 0))[0];
  if (!begin_round(program, op)) leave_block(program, op.carried());
}

// A program is one thread here.
void give_position(Program& program, const Step& step) {
  using enum ir::Opcode;
  const std::size_t axis = step.op->attributes.axis;
  const ir::Opcode code = step.op->code;
  Word position = 0;
  if (code == group_id || code == program_id) {
    position = program.launch->id_of(program.number).at(axis);
  } else if (code == group_count) {
    position = program.launch->programs()[axis];
  } else if (code != local_id) {
    throw internal_error("a Triton program has no {}", ir::info(code).name);
  }
  program.define(step, program.pool->scalar(position));
}

void print_line(Program& program, const Step& step) {
  const ir::Op& op = *step.op;
  const ir::PrintFormat format(op.text, op.line);
  std::string line = format.pieces.front();
  for (std::size_t k = 0; k < op.operands.size(); ++k) {
    const DType dtype = program.launch->code().function().dtype(op.operands[k]);
    line += format.printed(k, dtype, (*program.operand(step, k))[0]) + format.pieces[k + 1];
  }
  program.launch->print(line);
}

void fail_assertion(Program& program, const Step& step) {
  throw Error(Error::Kind::assertion,
              abi::describe_assertion(formatted("{}: {}", to_string(step.op->line), step.op->text),
                                      program.launch->code().function().name,
                                      program.launch->id_of(program.number)));
}

}  // namespace iron::device::triton_checker
