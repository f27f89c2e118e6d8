#include "plan/plan.h"

#include <algorithm>

namespace iron::kernels {

IRON_KERNEL_T(fill_zeros, (f32, i32, u32, i64, u64), Tensor<T> out, Scalar<u32> n) {
  const auto i = program_id<0>();
  IRON_IF(i < n) {
    store(out[i], Value<T>());
  }
}

void refuse(const std::string& reason) { throw Error(Error::Kind::usage, reason); }

void require_dtype(std::string_view name, DType dtype, std::initializer_list<DType> allowed) {
  if (std::ranges::find(allowed, dtype) != allowed.end()) return;
  std::string names;
  for (const DType& one : allowed) {
    if (!names.empty()) names += &one == allowed.end() - 1 ? " or " : ", ";
    names += to_string(one);
  }
  refuse(std::string(name) + " must be " + names + ", and is " + std::string(to_string(dtype)));
}

void require_rank(std::string_view name, const Shape& shape, int least, int most) {
  if (shape.rank() >= least && shape.rank() <= most) return;
  const bool too_few = shape.rank() < least;
  const int bound = too_few ? least : most;
  std::string needed = std::to_string(bound) + (bound == 1 ? " axis" : " axes");
  if (least != most) needed += too_few ? " or more" : " or fewer";
  refuse(std::string(name) + " must have " + needed + ", and has the shape " + to_string(shape));
}

void Plan::declare(const char* name, const Shape& shape, DType dtype, Role role) {
  if (shape.volume() > max_grid_size) {
    refuse(std::string(name) + " has the shape " + to_string(shape) + ", and the limit is " +
           std::to_string(max_grid_size) + " elements");
  }
  operands_.push_back({name, shape, dtype, role});
}

void Plan::input(const char* name, const Shape& shape, DType dtype) {
  declare(name, shape, dtype, Role::input);
}

void Plan::output(const char* name, const Shape& shape, DType dtype) {
  declare(name, shape, dtype, Role::output);
}

void Plan::updated(const char* name, const Shape& shape, DType dtype) {
  declare(name, shape, dtype, Role::updated);
}

void Plan::scratch(const char* name, std::size_t length, DType dtype) {
  declare(name, length, dtype, Role::scratch);
}

void Plan::zeroed_scratch(const char* name, std::size_t length, DType dtype) {
  scratch(name, length, dtype);
  constexpr std::size_t group = 256;
  if (length > 0)
    launch(fill_zeros::kernel_ir_for(dtype), Grid::linear(length, group), {name, length});
}

void Plan::counters(const char* name, std::size_t length, DType dtype) {
  declare(name, length, dtype, Role::counters);
}

void Plan::launch(const Kernel& kernel, const Grid& grid, std::initializer_list<Binding> arguments,
                  const Constants& constants) {
  launches_.push_back({kernel, grid, arguments, constants});
}

Plan::Binding Plan::if_declared(const char* name) const {
  const bool exists = std::ranges::find(operands_, name, &Operand::name) != operands_.end();
  return exists ? Binding(name) : Binding();
}

Layout Plan::stored_layout(std::string_view name) const {
  Layout layout = Layout::packed(operand(name).shape);
  const auto found = std::ranges::find(layouts_.strided, name, &Layouts::Strided::name);
  if (found == layouts_.strided.end()) return layout;
  if (found->layout.shape == layout.shape) return found->layout;
  // One axis serves for any shape of its volume, and anything else is refused later.
  if (found->layout.shape != Shape(layout.shape.volume())) return layout;
  for (int axis = 0; axis < layout.shape.rank(); ++axis)
    layout.strides = layout.strides.with(axis, layout.strides[axis] * found->layout.strides[0]);
  return layout;
}

bool Plan::is_staged(std::string_view name) const {
  const Operand& own = operand(name);
  if (!own.is_taken_as_stored && !stored_layout(name).is_packed()) return true;
  // A kernel's tensors must lie apart from one that it writes, gaps and all.
  return own.is_written() && std::ranges::any_of(layouts_.pairs, [&](const Layouts::Pair& pair) {
           if (pair.name != name && pair.other != name) return false;
           const Operand& other = operand(pair.name == name ? pair.other : pair.name);
           return pair.overlap != Overlap::same || other.in_place == InPlace::staged;
         });
}

Layout Plan::take_as_stored(std::string_view name, bool (*suits)(const Layout&)) {
  const Layout stored = stored_layout(name);
  Operand& own = operands_[place_of(name)];
  own.is_taken_as_stored = !stored.is_packed() && (suits == nullptr || suits(stored));
  return own.is_taken_as_stored && !is_staged(name) ? stored : Layout::packed(own.shape);
}

void Plan::allow_in_place(std::string_view input) {
  operands_[place_of(input)].in_place = InPlace::staged;
}

std::string Plan::read_in_place(std::string_view input) {
  operands_[place_of(input)].in_place = InPlace::direct;
  for (const auto& [name, other, overlap] : layouts_.pairs) {
    if (overlap != Overlap::same || (name != input && other != input)) continue;
    const Operand& twin = operand(name == input ? other : name);
    if (twin.is_written() && !is_staged(twin.name) && !is_staged(input)) return twin.name;
  }
  return "";
}

bool Plan::keep_apart(std::string_view name, std::string_view other) {
  return std::erase_if(layouts_.pairs, [&](const Layouts::Pair& pair) {
           return pair.name == name && pair.other == other && pair.overlap == Overlap::interleaved;
         }) > 0;
}

Plan Plan::without_launches() const {
  Plan bare = *this;
  bare.launches_.clear();
  return bare;
}

std::size_t Plan::place_of(std::string_view name) const {
  const auto found = std::ranges::find(operands_, name, &Operand::name);
  if (found == operands_.end()) refuse("the plan has no operand '" + std::string(name) + "'");
  return static_cast<std::size_t>(found - operands_.begin());
}

}  // namespace iron::kernels
