// The types of emitted CUDA. It includes no header, so NVRTC needs no toolkit beside it.

#define IRON_FUNCTION __device__ __forceinline__

using f32 = float;
using f16 = unsigned short;  // Both 16-bit floats are kept as their bits.
using bf16 = unsigned short;
using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;

// provides: bit_cast
template <class To, class From>
IRON_FUNCTION To bit_cast(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}
