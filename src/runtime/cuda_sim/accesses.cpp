// Accesses that have ended by the time that their thread goes on.
#include <cstring>

#include "compiler/ir/evaluate.h"
#include "runtime/cuda_sim/cluster.h"
#include "runtime/cuda_sim/steps.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron::device::cuda_sim {
namespace {

constexpr const char* as_index = "is an index here";
constexpr std::size_t matrix_row_bytes = 16;
constexpr unsigned matrix_rows = 8;

std::span<const Slot> stored_by(const Instruction& instruction) {
  return std::span(instruction.in).subspan(2);
}

// The emitted code tests the address of any other wide access, and has a narrow path.
std::uint64_t alignment_of(const Instruction& instruction, std::size_t size, std::size_t count) {
  const ir::Attributes& attributes = instruction.op->attributes;
  return attributes.is_aligned || attributes.in_words ? size * count : size;
}

std::uint64_t read_bits(const Memory& memory, std::int64_t offset, std::size_t size) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, memory.data + offset, size);
  return bits;
}

// Adds to a lane's bits, from this one on, those that an agent reads.
void fill_lane(Warp& warp, Slot slot, unsigned lane, unsigned shift, const Agent& agent,
               const Memory& memory, std::int64_t offset, std::size_t size) {
  warp.registers.edit(slot)[lane] |= read_bits(memory, offset, size) << shift;
  const std::uint64_t undefined = undefined_bits(memory, offset, size);
  if (undefined == 0) return;
  const Undefined* earlier = warp.registers.undefined(slot);
  warp.registers.set_undefined(
      slot, lane, (undefined << shift) | (earlier != nullptr ? earlier->bits[lane] : 0),
      origin_of(agent, memory, offset + (std::countr_zero(undefined) / 8)));
}

void write_lane(const Warp& warp, Slot slot, unsigned lane, const Memory& memory,
                std::int64_t offset, std::size_t size, unsigned first_bit = 0) {
  const auto bits = warp.registers[slot][lane] >> first_bit;
  std::memcpy(memory.data + offset, &bits, size);
  if (memory.undefined != nullptr) std::memset(memory.undefined + offset, 0, size);
  const Undefined* undefined = memory.is_shared ? warp.registers.undefined(slot) : nullptr;
  if (undefined == nullptr || undefined->bits[lane] == 0) return;
  for (std::size_t k = 0; k < size; ++k) {
    if (((undefined->bits[lane] >> (first_bit + (8 * k))) & 0xFF) != 0)
      (memory.undefined + offset)[k] = holds_undefined;
  }
  memory.origins[static_cast<std::uint64_t>(offset) / ChunkHistory::bytes] =
      undefined->origins[lane];
}

// Returns the register that holds a lane's first element of a local array, if all are inside it.
std::optional<Slot> local_element(Warp& warp, const Instruction& instruction, unsigned lane,
                                  std::size_t count, Use use) {
  const Code& code = warp.cluster->code();
  const Array& array = code.arrays[instruction.in[0]];
  const auto size = static_cast<std::uint32_t>(size_of(array.dtype));
  const Memory memory{.bytes = array.length * size,
                      .element_bytes = size,
                      .array = static_cast<std::uint16_t>(instruction.in[0])};
  const std::int64_t offset = memory.offset_of(warp.registers[instruction.in[1]][lane],
                                               code.function->dtype(instruction.op->index()));
  if (!warp.cluster->check_place(warp.agent(instruction, lane, use), memory, offset, count * size,
                                 1))
    return std::nullopt;
  return array.start + static_cast<Slot>(offset / size);
}

// A fence and then an atomic write releases. An atomic read and then a fence acquires. No reader
// can tell that a write of the same value has happened, so a thread that spins on a lock logs
// nothing.
void follow_log(Warp& warp, const Agent& agent, const Memory& memory, std::int64_t offset,
                bool changes, Knowledge& observed) {
  if (!warp.cluster->code().has_fence) return;
  ReleaseLog& log = warp.cluster->log_of(memory, offset);
  if (log.size() > 0) observed.learn({&log, log.size()});
  const Clock& clock = *agent.viewpoint.clock;
  if (changes && !clock.before_fence.is_empty())
    log.add(warp.cluster->number(), agent.thread(), clock);
}

// Calls `visit(agent, memory, offset, matrix, row)` for each row of four 8 x 8 matrices.
template <class Visit>
void for_each_matrix_row(Warp& warp, const Instruction& instruction, Use use, const Visit& visit) {
  if (!warp.require_whole(instruction)) return;
  warp.require_defined(instruction, instruction.in[1], as_index);
  const Memory& memory = warp.memory(instruction.in[0]);
  for (unsigned lane = 0; lane < simd_size; ++lane) {
    const std::int64_t offset = warp.offset(instruction, 0, lane);
    const Agent agent = warp.agent(instruction, lane, use);
    if (!warp.cluster->check_place(agent, memory, offset, matrix_row_bytes, matrix_row_bytes))
      continue;
    warp.cluster->track(agent, memory, offset, matrix_row_bytes);
    visit(agent, memory, offset, lane / matrix_rows, lane % matrix_rows);
  }
}

}  // namespace

std::optional<std::uint64_t> atomic_result(ir::Opcode atomic, DType dtype, std::uint64_t old,
                                           std::uint64_t operand, std::uint64_t expected) {
  using enum ir::Opcode;
  const auto with = [&](ir::Opcode combiner) {
    return ir::evaluate(combiner, dtype, dtype, {old, operand, 0});
  };
  switch (atomic) {
    case atomic_load: return std::nullopt;
    case atomic_exchange: return operand;
    case atomic_compare_exchange: return old == expected ? std::optional(operand) : std::nullopt;
    case atomic_add: return with(add);
    case atomic_min: return with(min);
    case atomic_max: return with(max);
    case atomic_and: return with(bit_and);
    case atomic_or: return with(bit_or);
    case atomic_xor: return with(bit_xor);
    default: throw internal_error("sim cannot run {}", ir::info(atomic).name);
  }
}

void clear_local(Warp& warp, const Instruction& instruction) {
  const Array& array = warp.cluster->code().arrays[instruction.out[0]];
  for (Slot k = 0; k < array.length; ++k) warp.registers.define(array.start + k) = {};
}

void load_local(Warp& warp, const Instruction& instruction) {
  warp.require_defined(instruction, instruction.in[1], as_index);
  for (const Slot result : instruction.out) warp.registers.define(result) = {};
  for (const unsigned lane : EachLane(warp.active)) {
    auto element = local_element(warp, instruction, lane, instruction.out.size(), Use::read);
    if (!element) continue;
    for (const Slot result : instruction.out)
      warp.registers.move_lane(result, lane, (*element)++, lane);
  }
}

void store_local(Warp& warp, const Instruction& instruction) {
  warp.require_defined(instruction, instruction.in[1], as_index);
  const std::span<const Slot> values = stored_by(instruction);
  for (const Slot value : values) warp.require_ready(instruction, value);
  for (const unsigned lane : EachLane(warp.active)) {
    auto element = local_element(warp, instruction, lane, values.size(), Use::write);
    if (!element) continue;
    for (const Slot value : values) warp.registers.move_lane((*element)++, lane, value, lane);
  }
}

void load_memory(Warp& warp, const Instruction& instruction) {
  warp.require_defined(instruction, instruction.in[1], as_index);
  const Memory& memory = warp.memory(instruction.in[0]);
  const std::size_t size = size_of(instruction.result);
  const std::size_t count = instruction.out.size();
  const std::uint64_t alignment = alignment_of(instruction, size, count);
  for (const Slot result : instruction.out) warp.registers.define(result) = {};
  for (const unsigned lane : EachLane(warp.active)) {
    std::int64_t offset = warp.offset(instruction, 0, lane);
    const Agent agent = warp.agent(instruction, lane, Use::read);
    if (!warp.cluster->check_place(agent, memory, offset, size * count, alignment)) continue;
    warp.cluster->track(agent, memory, offset, size * count);
    for (const Slot result : instruction.out) {
      fill_lane(warp, result, lane, 0, agent, memory, offset, size);
      offset += static_cast<std::int64_t>(size);
    }
  }
}

void store_memory(Warp& warp, const Instruction& instruction) {
  warp.require_defined(instruction, instruction.in[1], as_index);
  const Memory& memory = warp.memory(instruction.in[0]);
  const std::span<const Slot> values = stored_by(instruction);
  const std::size_t size = size_of(instruction.operand);
  const std::uint64_t alignment = alignment_of(instruction, size, values.size());
  for (const Slot value : values) {
    warp.require_ready(instruction, value);
    if (!memory.is_shared) warp.require_defined(instruction, value, "is stored here");
  }
  for (const unsigned lane : EachLane(warp.active)) {
    std::int64_t offset = warp.offset(instruction, 0, lane);
    const Agent agent = warp.agent(instruction, lane, Use::write);
    if (!warp.cluster->check_place(agent, memory, offset, size * values.size(), alignment))
      continue;
    warp.cluster->track(agent, memory, offset, size * values.size());
    for (const Slot value : values) {
      write_lane(warp, value, lane, memory, offset, size);
      offset += static_cast<std::int64_t>(size);
    }
  }
}

void access_atomically(Warp& warp, const Instruction& instruction) {
  warp.require_all_defined(instruction, "is given to this atomic");
  const Memory& memory = warp.memory(instruction.in[0]);
  const std::size_t size = size_of(instruction.result);
  warp.registers.define(instruction.out[0]) = {};
  const bool has_fences = instruction.op->attributes.has_fences;
  if (has_fences) fence_memory(warp, instruction);
  Knowledge observed;
  bool has_changed = false;
  const std::size_t has_expected = instruction.code == ir::Opcode::atomic_compare_exchange ? 1 : 0;
  for (const unsigned lane : EachLane(warp.active)) {
    const std::int64_t offset = warp.offset(instruction, 0, lane);
    Agent agent =
        warp.agent(instruction, lane,
                   ir::writes_memory(instruction.code) ? Use::atomic_write : Use::atomic_read);
    if (!warp.cluster->check_place(agent, memory, offset, size, size)) continue;
    fill_lane(warp, instruction.out[0], lane, 0, agent, memory, offset, size);
    const std::uint64_t old = warp.registers[instruction.out[0]][lane];
    const std::optional<std::uint64_t> value = atomic_result(
        instruction.code, instruction.result, old, warp.registers[instruction.in.back()][lane],
        warp.registers[instruction.in[instruction.in.size() - 1 - has_expected]][lane]);
    if (!value) agent.access.use = Use::atomic_read;
    warp.cluster->track(agent, memory, offset, size);
    const bool changes = value.value_or(old) != old;
    follow_log(warp, agent, memory, offset, changes, observed);
    if (!value) continue;
    has_changed = has_changed || changes;
    std::memcpy(memory.data + offset, &*value, size);
    if (memory.undefined != nullptr) std::memset(memory.undefined + offset, 0, size);
  }
  if (instruction.code != ir::Opcode::atomic_exchange &&
      instruction.code != ir::Opcode::atomic_load)
    warp.require_defined(instruction, instruction.out[0], "is updated here");
  warp.run.has_polled = warp.run.has_polled || !has_changed;
  if (!observed.is_empty())
    warp.run.clocks.update(warp.active,
                           [&](Clock& clock, Lanes) { clock.observed.merge(observed); });
  if (has_fences) fence_memory(warp, instruction);
}

void add_vector(Warp& warp, const Instruction& instruction) {
  warp.require_all_defined(instruction, "is given to this atomic");
  const Memory& memory = warp.memory(instruction.in[0]);
  const std::span<const Slot> words = stored_by(instruction);
  const std::size_t bytes = words.size() * sizeof(std::uint32_t);
  for (const unsigned lane : EachLane(warp.active)) {
    const std::int64_t offset = warp.offset(instruction, 0, lane);
    const Agent agent = warp.agent(instruction, lane, Use::atomic_write);
    if (!warp.cluster->check_place(agent, memory, offset, bytes, bytes)) continue;
    warp.cluster->track(agent, memory, offset, bytes);
    std::array<std::uint32_t, 4> terms{};
    for (std::size_t k = 0; k < words.size(); ++k)
      terms.at(k) = static_cast<std::uint32_t>(warp.registers[words[k]][lane]);
    add_elements(*warp.cluster, agent, memory, offset,
                 std::as_bytes(std::span(terms)).first(bytes));
  }
}

void add_elements(const Cluster& cluster, const Agent& agent, const Memory& memory,
                  std::int64_t offset, std::span<const std::byte> terms) {
  const DType dtype = cluster.code().arrays[memory.array].dtype;
  const std::size_t size = size_of(dtype);
  for (std::size_t k = 0; k < terms.size() / size; ++k, offset += memory.element_bytes) {
    if (undefined_bits(memory, offset, size) != 0) {
      cluster.reporter().undefined_value(origin_of(agent, memory, offset),
                                         cluster.code().instructions[agent.access.instruction],
                                         "is updated here");
    }
    const std::uint64_t sum =
        ir::evaluate(ir::Opcode::add, dtype, dtype,
                     {read_bits(memory, offset, size), read_element(terms, dtype, k), 0})
            .value_or(0);
    std::memcpy(memory.data + offset, &sum, size);
  }
}

// Four lanes get a row, two of its 16-bit elements each. Transposed, they get a column.
void load_matrices(Warp& warp, const Instruction& instruction) {
  for (const Slot result : instruction.out) warp.registers.define(result) = {};
  const bool transposes = instruction.op->attributes.transposes_left;
  const auto load_row = [&](const Agent& agent, const Memory& memory, std::int64_t offset,
                            unsigned matrix, unsigned row) {
    const Slot result = instruction.out[matrix];
    for (unsigned k = 0; !transposes && k < 4; ++k)
      fill_lane(warp, result, (4 * row) + k, 0, agent, memory, offset + (std::int64_t{4} * k), 4);
    for (unsigned k = 0; transposes && k < matrix_rows; ++k) {
      fill_lane(warp, result, (4 * k) + (row / 2), row % 2 * 16, agent, memory,
                offset + (std::int64_t{2} * k), 2);
    }
  };
  for_each_matrix_row(warp, instruction, Use::read, load_row);
}

void store_matrices(Warp& warp, const Instruction& instruction) {
  const std::span<const Slot> words = stored_by(instruction);
  for (const Slot word : words) warp.require_ready(instruction, word);
  const bool transposes = instruction.op->attributes.transposes_left;
  const auto store_row = [&](const Agent& /*agent*/, const Memory& memory, std::int64_t offset,
                             unsigned matrix, unsigned row) {
    for (unsigned k = 0; !transposes && k < 4; ++k)
      write_lane(warp, words[matrix], (4 * row) + k, memory, offset + (std::int64_t{4} * k), 4);
    for (unsigned k = 0; transposes && k < matrix_rows; ++k) {
      write_lane(warp, words[matrix], (4 * k) + (row / 2), memory, offset + (std::int64_t{2} * k),
                 2, row % 2 * 16);
    }
  };
  for_each_matrix_row(warp, instruction, Use::write, store_row);
}

}  // namespace iron::device::cuda_sim
