// What all emitted CUDA starts with. It includes no header, so NVRTC needs no toolkit beside it.

#define IRON_FUNCTION __device__ __forceinline__

// provides: bit_cast
template <class To, class From>
IRON_FUNCTION To bit_cast(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}
