// What the front end's rewrites call. It wraps an operand as `(tag(), operand)`, so that every type
// without an overload here meets the built-in comma and stays exactly as it was.
#pragma once

// C++ finds no common type for a const class object in one address space and an object in another.
struct __iron_any_space {};
#define __IRON_ANY_SPACE(space)                                                         \
  template <class T>                                                                    \
  constexpr const T& operator,(__iron_any_space,                                        \
                               const __attribute__((address_space(space))) T& object) { \
    return object;                                                                      \
  }
__IRON_ANY_SPACE(1)
__IRON_ANY_SPACE(3)
__IRON_ANY_SPACE(4)
#undef __IRON_ANY_SPACE

// clang converts between half and bfloat only by way of float.
struct __iron_via_float {};
template <class T>
struct __iron_widened {};
template <>
struct __iron_widened<_Float16> {
  using type = float;
};
template <>
struct __iron_widened<__bf16> {
  using type = float;
};
template <class T>
constexpr typename __iron_widened<T>::type operator,(__iron_via_float, T value) {
  return value;
}

// `this`, and what the library's members return, have lost their address space. These give it back,
// and the front end then checks that it is the right one.
template <int Space>
struct __iron_pointer_in {};
template <int Space>
struct __iron_object_in {};
#define __IRON_BACK_IN_SPACE(space)                                                \
  template <class T>                                                               \
  constexpr auto operator,(__iron_pointer_in<space>, T* pointer) {                 \
    return (__attribute__((address_space(space))) T*)pointer;                      \
  }                                                                                \
  template <class T>                                                               \
  constexpr auto& operator,(__iron_object_in<space>, T& object) {                  \
    return *(__attribute__((address_space(space))) T*)__builtin_addressof(object); \
  }
__IRON_BACK_IN_SPACE(1)
__IRON_BACK_IN_SPACE(3)
__IRON_BACK_IN_SPACE(4)
#undef __IRON_BACK_IN_SPACE

// Runs the initialiser of a threadgroup variable, which may be an array.
template <class T, class U>
void __iron_initialise(T& variable, const U& value) {
  __builtin_memcpy((void*)__builtin_addressof(variable), __builtin_addressof(value), sizeof(U));
}
