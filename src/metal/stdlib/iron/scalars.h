// The scalar types, which Metal has at global scope.
#pragma once

using half = _Float16;
using bfloat = __bf16;

using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned int;
using ulong = unsigned long;

using int8_t = signed char;
using uint8_t = uchar;
using int16_t = short;
using uint16_t = ushort;
using int32_t = int;
using uint32_t = uint;
using int64_t = long;
using uint64_t = ulong;

using size_t = ulong;
using ptrdiff_t = long;
using intptr_t = long;
using uintptr_t = ulong;

template <class To, class From>
constexpr To as_type(From from) {
  static_assert(sizeof(To) == sizeof(From), "as_type needs two types of the same size");
  return __builtin_bit_cast(To, from);
}

namespace metal {

using nullptr_t = decltype(nullptr);

using ::as_type, ::half, ::bfloat, ::uchar, ::ushort, ::uint, ::ulong, ::size_t, ::ptrdiff_t;
using ::int8_t, ::uint8_t, ::int16_t, ::uint16_t, ::int32_t, ::uint32_t, ::int64_t, ::uint64_t;

}  // namespace metal

namespace __iron {

// Excludes classes, and enumerations that do not convert by themselves.
template <class T>
constexpr bool is_number = __is_arithmetic(T) || (__is_enum(T) && !__is_scoped_enum(T));

// A cast that also works between half and bfloat, which clang refuses.
template <class To, class From>
constexpr To convert(From from) {
  if constexpr (__is_floating_point(From) && sizeof(From) == 2 && !__is_same(From, To)) {
    return To(float(from));
  } else {
    return To(from);
  }
}

}  // namespace __iron
