// Loads, stores and atomics on tensors.
#include <bit>
#include <cstring>

#include "runtime/cuda_sim/steps.h"
#include "runtime/triton/checker/launch.h"

namespace iron::device::triton_checker {
namespace {

template <class Body>
void with_unsigned_of(std::size_t bytes, const Body& body) {
  switch (bytes) {
    case 1: return body(std::uint8_t{});
    case 2: return body(std::uint16_t{});
    case 4: return body(std::uint32_t{});
    default: return body(std::uint64_t{});
  }
}

template <class T>
Word read_as(Word address) {
  T bits;
  std::memcpy(&bits, std::bit_cast<const void*>(address), sizeof bits);
  return bits;
}

template <class T>
void write_as(Word address, Word value) {
  const auto bits = static_cast<T>(value);
  std::memcpy(std::bit_cast<void*>(address), &bits, sizeof bits);
}

// Returns whether all that the mask lets through are in the storage. It has no branch on the data.
bool compute_addresses(const Launch::Tensor& tensor, const Tile& indices, const Tile& mask,
                       Tile& addresses) {
  const Storage storage = tensor.storage.value_or(Storage{});
  const Word size = tensor.element_bytes;
  const Word start = tensor.start;
  const Word room = storage.bytes >= size ? storage.bytes - size + 1 : 0;
  const Word* const index = indices.words();
  const Word* const is_on = mask.words();
  const std::size_t index_reach = indices.reach();
  const std::size_t mask_reach = mask.reach();
  Word* const found = addresses.words();
  Word farthest = 0;
  for (std::size_t k = 0, count = addresses.count; k < count; ++k) {
    const Word address = start + (index[k & index_reach] * size);
    const Word kept = 0 - is_on[k & mask_reach];
    found[k] = address & kept;
    farthest = std::max(farthest, (address - storage.start) & kept);
  }
  return farthest < room;
}

// Returns each element's address, or 0 for one that is masked off or outside its tensor.
Held locate(Program& program, const Step& step, const Tile& mask) {
  Launch& launch = *program.launch;
  const Launch::Tensor& tensor = launch.tensor(step);
  const Held indices = program.operand(step, 1);
  program.require_defined(step, mask, "is in this mask");
  program.require_defined(step, *indices, "is part of an address here", &mask);
  const bool writes = step.op->code != ir::Opcode::gather;
  Storage storage = tensor.storage.value_or(Storage{});
  if (writes) launch.memory().back_up(storage);
  Held addresses = program.pool->make(step.count);
  if (compute_addresses(tensor, *indices, mask, *addresses)) return addresses;
  for (std::uint32_t k = 0; k < step.count; ++k) {
    Word& address = addresses->words()[k];
    if (mask[k] == 0 || holds(storage, address, tensor.element_bytes)) continue;
    if (const auto other =
            tensor.storage ? std::nullopt : launch.memory().find(address, tensor.element_bytes)) {
      storage = *other;
      if (writes) launch.memory().back_up(storage);
    } else {
      launch.reporter().out_of_bounds(program, step, std::exchange(address, 0));
    }
  }
  return addresses;
}

// Adds one step's accesses of one kind to the history.
class Tracker {
 public:
  Tracker(Program& program, const Step& step, Use use)
      : program_(&program),
        step_(&step),
        access_{program.number, program.now, step.number, use},
        races_(&program.launch->races()) {}

  [[gnu::always_inline]] void add(Word address, std::size_t bytes, bool repeats = false) {
    if (const Access* rival = races_->add(*program_, access_, address, bytes, repeats, last_))
      program_->launch->reporter().race(*program_, *step_, access_, *rival, address);
  }

 private:
  Program* program_;
  const Step* step_;
  Access access_;
  Races* races_;
  Races::Change last_;
};

void track_load(Program& program, const Step& step, const Tile& addresses) {
  const Launch::Tensor& tensor = program.launch->tensor(step);
  const bool is_volatile = step.op->attributes.is_volatile;
  program.has_polled = program.has_polled || is_volatile;
  if (!tensor.may_race) return;
  Tracker reads(program, step, Use::read);
  for (const Word address : std::span(addresses.words(), addresses.count)) {
    if (address == 0) continue;
    is_volatile ? program.launch->races().synchronize(program, address)
                : reads.add(address, tensor.element_bytes);
  }
}

void set_masked_origins(const Step& step, const Tile& mask, const Tile& other, Tile& result) {
  const bool lacks_other = step.op->text == triton::without_other;
  if (!lacks_other && other.origins.empty()) return;
  for (std::uint32_t k = 0; k < result.count; ++k) {
    if (mask[k] == 0) result.set_origin(k, lacks_other ? step.number : other.origin(k));
  }
}

// Returns what it found. Only a sum of floats that nothing looks at is known not to be a flag.
template <class T>
Word update_element(Program& program, const Step& step, Word address, Word value, Word expected) {
  Launch& launch = *program.launch;
  const DType dtype = launch.code().function().dtype(step.op->array());
  const Word old = read_as<T>(address);
  const auto result = cuda_sim::atomic_result(step.lanes.code, dtype, old, value, expected);
  const bool changes = result.value_or(old) != old;
  if (launch.tensor(step).may_race)
    Tracker(program, step, changes ? Use::atomic_write : Use::atomic_read).add(address, sizeof(T));
  if (launch.code().has_fence && (!is_float(dtype) || launch.code().uses[step.op->result()] > 0)) {
    launch.races().observe(address, program.clock.observed);
    if (changes) launch.races().release(program, address);
  }
  if (changes) write_as<T>(address, result.value_or(old));
  program.has_polled = program.has_polled || !changes;
  return old;
}

}  // namespace

void load_tile(Program& program, const Step& step) {
  const Held mask = program.operand(step, 2);
  const Held other = program.operand(step, 3);
  Held result = locate(program, step, *mask);
  track_load(program, step, *result);
  with_unsigned_of(program.launch->tensor(step).element_bytes, [&]<class T>(T /*model*/) {
    Word* const words = result->words();
    for (std::uint32_t k = 0, count = step.count; k < count; ++k)
      words[k] = words[k] != 0 ? read_as<T>(words[k]) : (*other)[k];
  });
  set_masked_origins(step, *mask, *other, *result);
  result->seal();
  program.define(step, std::move(result));
}

void store_tile(Program& program, const Step& step) {
  const Launch::Tensor tensor = program.launch->tensor(step);
  const Held values = program.operand(step, 2);
  const Held mask = program.operand(step, 3);
  const Held addresses = locate(program, step, *mask);
  program.require_defined(step, *values, "is stored here", mask.get());
  with_unsigned_of(tensor.element_bytes, [&]<class T>(T /*model*/) {
    Tracker writes(program, step, Use::write);
    const bool may_repeat = !program.launch->is_contested(step);
    const Word* const places = addresses->words();
    const Word* const words = values->words();
    for (std::uint32_t k = 0, count = step.count, reach = values->reach(); k < count; ++k) {
      const Word address = places[k];
      if (address == 0) continue;
      const Word value = words[k & reach];
      if (tensor.may_race)
        writes.add(address, sizeof(T), may_repeat && read_as<T>(address) == value);
      write_as<T>(address, value);
    }
  });
}

void update_tile(Program& program, const Step& step) {
  const Held values = program.operand(step, 2);
  const Held expected = program.operand(step, 3);
  const Held mask = program.operand(step, 4);
  Held result = locate(program, step, *mask);
  for (const Held& given : {values, expected})
    program.require_defined(step, *given, "is given to this atomic", mask.get());
  with_unsigned_of(program.launch->tensor(step).element_bytes, [&]<class T>(T /*model*/) {
    for (std::uint32_t k = 0; k < step.count; ++k) {
      Word& word = result->words()[k];
      if (word != 0) word = update_element<T>(program, step, word, (*values)[k], (*expected)[k]);
    }
  });
  result->seal();
  program.define(step, std::move(result));
}

void pass_fence(Program& program, const Step& /*step*/) {
  cuda_sim::Clock& clock = program.clock;
  clock.seen.merge(std::exchange(clock.observed, {}));
  clock.before_fence = clock.seen;
  clock.before_fence.learn(only_actor, program.now++);
}

}  // namespace iron::device::triton_checker
