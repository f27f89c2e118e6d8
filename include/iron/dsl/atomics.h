// Atomics on tensors and shared arrays of f32, i32, u32, i64 or u64. Each returns the old value.
#pragma once

#include <iron/dsl/memory.h>

namespace iron {

/// How an atomic orders the thread's other accesses, as seen from the whole device
enum class MemoryOrder : std::uint8_t { relaxed, acquire, release, acq_rel };

namespace detail {

template <DType D, class... Operands>
Handle atomic_on(const char* op, const Element<D>& element, MemoryOrder order,
                 const Statement& statement, Operands... operands) {
  static_assert(size_of(D) >= 4, "iron: atomics need f32, i32, u32, i64 or u64");
  const std::array<Handle, sizeof...(operands)> handles{operands...};
  return atomic(op, element.address(), handles.data(), handles.size(),
                order == MemoryOrder::release || order == MemoryOrder::acq_rel,
                order == MemoryOrder::acquire || order == MemoryOrder::acq_rel, statement);
}

}  // namespace detail

#define IRON_DETAIL_ATOMIC(name, allowed)                                          \
  template <DType D>                                                               \
  Value<D> name(const Element<D>& element, std::type_identity_t<Operand<D>> value, \
                MemoryOrder order = MemoryOrder::relaxed,                          \
                const detail::Statement& statement = {}) {                         \
    static_assert(allowed, "iron: " #name " needs an integer");                    \
    return Value<D>(detail::atomic_on(#name, element, order, statement, value));   \
  }

IRON_DETAIL_ATOMIC(atomic_add, true)
IRON_DETAIL_ATOMIC(atomic_min, true)
IRON_DETAIL_ATOMIC(atomic_max, true)
IRON_DETAIL_ATOMIC(atomic_exchange, true)
IRON_DETAIL_ATOMIC(atomic_and, is_integer(D))
IRON_DETAIL_ATOMIC(atomic_or, is_integer(D))
IRON_DETAIL_ATOMIC(atomic_xor, is_integer(D))

#undef IRON_DETAIL_ATOMIC

template <DType D>
Value<D> atomic_sub(const Element<D>& element, std::type_identity_t<Operand<D>> value,
                    MemoryOrder order = MemoryOrder::relaxed,
                    const detail::Statement& statement = {}) {
  return Value<D>(
      detail::atomic_on("atomic_add", element, order, statement, detail::apply("neg", value)));
}

/// Store `desired` if the element's bits are those of `expected`. It never fails spuriously.
template <DType D>
Value<D> atomic_compare_exchange(const Element<D>& element,
                                 std::type_identity_t<Operand<D>> expected,
                                 std::type_identity_t<Operand<D>> desired,
                                 MemoryOrder order = MemoryOrder::relaxed,
                                 const detail::Statement& statement = {}) {
  return Value<D>(
      detail::atomic_on("atomic_compare_exchange", element, order, statement, expected, desired));
}

template <DType D>
Value<D> atomic_load(const Element<D>& element, MemoryOrder order = MemoryOrder::relaxed,
                     const detail::Statement& statement = {}) {
  return Value<D>(detail::atomic_on("atomic_load", element, order, statement));
}

template <DType D>
void atomic_store(const Element<D>& element, std::type_identity_t<Operand<D>> value,
                  MemoryOrder order = MemoryOrder::relaxed,
                  const detail::Statement& statement = {}) {
  detail::atomic_on("atomic_exchange", element, order, statement, value);
}

}  // namespace iron
