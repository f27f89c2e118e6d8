#include <numeric>

#include "runtime/cuda_sim/cluster.h"
#include "runtime/cuda_sim/steps.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron::device::cuda_sim {
namespace {

using Triple = std::array<std::uint64_t, 3>;

// Returns which operand says where the bits of the others go, if the op only moves bits.
std::optional<std::size_t> steering_operand(const Instruction& instruction) {
  using enum ir::Opcode;
  switch (instruction.code) {
    case select: return 0;
    case shl:
    case shr: return 1;
    case permute_bytes:
    case funnel_shift: return 2;
    case bit_cast: return 1;  // It has none.
    case cast:
      return is_integer(instruction.operand) && is_integer(instruction.result)
                 ? std::optional<std::size_t>(1)
                 : std::nullopt;
    default: return std::nullopt;
  }
}

// Returns the undefined bits of the result of any other op, some of whose operands have some.
std::uint64_t spread(const Instruction& instruction, const Triple& values,
                     const Triple& undefined) {
  using enum ir::Opcode;
  const auto [a, b, c] = undefined;
  const auto halves = [](std::uint64_t low, std::uint64_t high) -> std::uint64_t {
    return (low != 0 ? 0xFFFFU : 0) | (high != 0 ? 0xFFFF0000 : 0);
  };
  switch (instruction.code) {
    case bit_and: return (a & b) | (a & values[1]) | (b & values[0]);
    case bit_or: return (a & b) | (a & ~values[1]) | (b & ~values[0]);
    case bit_xor: return a | b;
    case bit_not: return a;
    case round_pair: return halves(a, b);
    case round_fp8_pair: return (halves(a, b) >> 8) & 0xFFFF;
    case widen_fp8_pair: return halves(a & 0xFF, a & 0xFF00);
    case pair_add:
    case pair_sub:
    case pair_mul:
    case pair_min:
    case pair_max: return halves((a | b) & 0xFFFF, (a | b) >> 16);
    case pair_fma: return halves((a | b | c) & 0xFFFF, (a | b | c) >> 16);
    default: return all_ones(instruction.result);
  }
}

void compute_with_undefined(Warp& warp, const Instruction& instruction) {
  Registers& registers = warp.registers;
  const std::optional<std::size_t> steering = steering_operand(instruction);
  std::array<Register, 3> values{};
  std::array<Undefined, 3> undefined{};
  for (std::size_t k = 0; k < instruction.in.size(); ++k) {
    values[k] = registers[instruction.in[k]];
    if (const Undefined* found = registers.undefined(instruction.in[k])) undefined[k] = *found;
  }
  instruction.compute(instruction, registers.define(instruction.out[0]), values[0], values[1],
                      values[2]);
  Register moved{};
  if (steering) {
    const auto operand = [&](std::size_t k) {
      return k == steering ? values[k] : undefined[k].bits;
    };
    instruction.compute(instruction, moved, operand(0), operand(1), operand(2));
  }
  for (const unsigned lane : EachLane(warp.active)) {
    const Triple bits{undefined[0].bits[lane], undefined[1].bits[lane], undefined[2].bits[lane]};
    if (bits == Triple{}) continue;
    std::size_t blamed = bits[0] != 0 ? 0 : 2 - static_cast<std::size_t>(bits[1] != 0);
    if (instruction.code == ir::Opcode::select && blamed != 0) blamed = 2 - values[0][lane];
    registers.set_undefined(
        instruction.out[0], lane,
        steering && bits[*steering] == 0
            ? moved[lane]
            : spread(instruction, {values[0][lane], values[1][lane], values[2][lane]}, bits),
        undefined[blamed].origins[lane]);
  }
}

}  // namespace

// A pure op is defined for every input, so inactive lanes compute it too.
void compute_lanes(Warp& warp, const Instruction& instruction) {
  Registers& registers = warp.registers;
  const Slot* in = instruction.in.data();
  const std::size_t count = instruction.in.size();
  const Slot a = in[0];
  const Slot b = in[count / 2];
  const Slot c = in[count - 1];
  if (!registers.is_plain(a) || !registers.is_plain(b) || !registers.is_plain(c)) {
    bool has_undefined = false;
    for (const Slot slot : instruction.in) {
      warp.require_ready(instruction, slot);
      has_undefined = has_undefined || registers.undefined(slot) != nullptr;
    }
    if (has_undefined) return compute_with_undefined(warp, instruction);
  }
  instruction.compute(instruction, registers.define(instruction.out.front()), registers[a],
                      registers[b], registers[c]);
}

void read_position(Warp& warp, const Instruction& instruction) {
  using enum ir::Opcode;
  const Launch& launch = warp.cluster->launch();
  const std::size_t axis = instruction.op->attributes.axis;
  Register& result = warp.registers.define(instruction.out[0]);
  switch (instruction.code) {
    case thread_index: return std::iota(result.begin(), result.end(), warp.index * simd_size);
    case group_id: return result.fill(warp.group->id.at(axis));
    case grid_size: return result.fill(launch.grid().thread_count()[axis]);
    case launched_groups: return result.fill(launch.real_groups().x);
    case precomputed: return result.fill(launch.precomputed(instruction.op->attributes.first));
    case has_workspace: return result.fill(launch.tensors().back().data != nullptr ? 1 : 0);
    default: throw internal_error("CUDA has no {}", ir::info(instruction.code).name);
  }
}

void find_address(Warp& warp, const Instruction& instruction) {
  const Slot result = instruction.out[0];
  const Memory& memory = warp.memory(instruction.in[0]);
  Register& addresses = warp.registers.define(result);
  for (unsigned lane = 0; lane < simd_size; ++lane) {
    const std::uint64_t address =
        memory.address + static_cast<std::uint64_t>(warp.offset(instruction, 0, lane));
    addresses[lane] = instruction.code == ir::Opcode::misalignment
                          ? address / memory.element_bytes % instruction.op->attributes.length
                          : address & all_ones(u32);
  }
  const Undefined* index = warp.registers.undefined(instruction.in[1]);
  for (const unsigned lane : EachLane(index != nullptr ? warp.active : 0)) {
    if (index->bits[lane] != 0)
      warp.registers.set_undefined(result, lane, all_ones(u32), index->origins[lane]);
  }
}

}  // namespace iron::device::cuda_sim
