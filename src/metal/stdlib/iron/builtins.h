// All that the standard library needs of a device. iron-metal's lowering defines these.
#pragma once

enum __iron_reduction {
  __iron_sum,
  __iron_product,
  __iron_min,
  __iron_max,
  __iron_and,
  __iron_or,
  __iron_xor
};
enum __iron_lane_type { __iron_float, __iron_half, __iron_int, __iron_uint };
enum __iron_lane_range { __iron_all_lanes, __iron_lanes_below, __iron_lanes_up_to };

enum __iron_texture_type {
  __iron_1d,
  __iron_1d_array,
  __iron_2d,
  __iron_2d_array,
  __iron_3d,
  __iron_cube,
  __iron_cube_array,
  __iron_buffer
};
enum __iron_texel_type {
  __iron_f32,
  __iron_f16,
  __iron_bf16,
  __iron_i8,
  __iron_u8,
  __iron_i16,
  __iron_u16,
  __iron_i32,
  __iron_u32
};

// A texture is a pointer to one of these. Rows and slices are packed, and there is one level.
struct __iron_texture {
  __attribute__((address_space(1))) unsigned char* texels;
  unsigned width;
  unsigned height;
  unsigned slices;    // Its depth, its layers or its faces
  unsigned channels;  // 1, 2 or 4
  __iron_texel_type type;
};

// A tensor that the host binds is a pointer to one of these. Its elements are packed.
struct __iron_tensor {
  __attribute__((address_space(1))) void* elements;
  unsigned extents[8];
};

// A sampler parameter is a class with exactly this layout. All zeros is Metal's default sampler.
struct __iron_sampler {
  unsigned char pixel_coordinates;
  unsigned char linear_magnification;
  unsigned char linear_minification;
  unsigned char
      s_address;  // clamp_to_edge, repeat, mirrored_repeat, clamp_to_zero, clamp_to_border
  unsigned char t_address;
  unsigned char border;  // transparent_black, opaque_black, opaque_white
  unsigned char r_address;
  unsigned char unused;
};

struct __iron_short_pair {
  unsigned short x, y;
};

enum __iron_log_type { __iron_log_signed, __iron_log_unsigned, __iron_log_float };

enum __iron_unspecified {
  __iron_reversed_clamp,
  __iron_bit_field,
  __iron_wide_mul24,
  __iron_fast_tanh,
  __iron_fast_hyperbolic,
  __iron_fast_pow,
  __iron_fast_atan2
};

extern "C" {

// Only the checker has these two: see checked.h. The reason must be a constant.
unsigned long __iron_unspecified_if(unsigned long bits, bool condition, __iron_unspecified reason);
void __iron_check_index(long index, long length);

// `flags` has mem_device as 1, mem_threadgroup as 2 and mem_texture as 4.
void __iron_threadgroup_barrier(unsigned flags);
void __iron_simdgroup_barrier(unsigned flags);

// Acquires and releases. `scope` is 0 for the thread, then the SIMD-group, threadgroup and device.
// Atomics themselves are clang's __atomic builtins, always relaxed.
void __iron_fence(unsigned flags, unsigned scope);

unsigned __iron_lane_index();
unsigned __iron_simdgroup_index();

// Returns that lane's bits. They are undefined if it is inactive or is not below 32.
unsigned __iron_simd_shuffle(unsigned bits, unsigned lane);

// Returns a bit for each active lane whose condition holds.
unsigned __iron_simd_ballot(bool condition);

// Combines the active lanes of each run of `width` (4 or 32). All but `bits` must be constants. A
// half travels as a float's bits, and is rounded after each step.
unsigned __iron_simd_reduce(unsigned bits, __iron_reduction reduction, __iron_lane_type type,
                            __iron_lane_range range, unsigned width);

// Marks an operation that all 32 lanes must do together.
void __iron_simdgroup_together();

// a * b + c for 8x8 matrices. Lane l has row (l / 4 & 4) + l / 2 % 4, at column
// (l / 4 & 2) * 2 + l % 2 * 2 and the next. The result has the first float's bits in its low half.
unsigned long __iron_simdgroup_multiply(float a0, float a1, float b0, float b1, float c0, float c1);

// Transposes a matrix of 16-bit elements. Only a GPU has it: see __IRON_TENSOR_CORES__.
__iron_short_pair __iron_simdgroup_transpose(unsigned short x, unsigned short y);

// Says that a read or write was skipped, because its coordinates are outside the texture.
void __iron_texel_outside(__attribute__((address_space(1))) unsigned char* texels, unsigned x,
                          unsigned y, unsigned slice);

// Each argument, or component of one, comes before its message. A float is in the low 32 bits.
void __iron_log_argument(unsigned long bits, __iron_log_type type);
void __iron_log(const char* format, bool is_error);

[[noreturn]] void __iron_assertion_failed(const char* condition);

bool __iron_is_defined(const __attribute__((address_space(4))) void* function_constant);

// Maths that has no LLVM intrinsic. The rest is clang's __builtin_expf and its kin, on floats.
float __iron_acosh(float x);
float __iron_asinh(float x);
float __iron_atanh(float x);
}
