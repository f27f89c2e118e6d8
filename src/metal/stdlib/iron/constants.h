// The macros for mathematical constants and the limits of types.
#pragma once

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define MAXFLOAT FLT_MAX
#define HUGE_VALF INFINITY
#define MAXHALF HALF_MAX
#define HUGE_VALH __builtin_inff16()
#define MAXBFLOAT BFLT_MAX
#define HUGE_VALBF ((__bf16)INFINITY)

#define FP_ILOGB0 INT_MIN
#define FP_ILOGBNAN INT_MIN

#define M_E_F 2.718281828459f
#define M_LOG2E_F 1.442695040889f
#define M_LOG10E_F 0.434294481903f
#define M_LN2_F 0.693147180560f
#define M_LN10_F 2.302585092994f
#define M_PI_F 3.141592653590f
#define M_PI_2_F 1.570796326795f
#define M_PI_4_F 0.785398163397f
#define M_1_PI_F 0.318309886184f
#define M_2_PI_F 0.636619772368f
#define M_2_SQRTPI_F 1.128379167096f
#define M_SQRT2_F 1.414213562373f
#define M_SQRT1_2_F 0.707106781187f

#define M_E_H ((_Float16)M_E_F)
#define M_LOG2E_H ((_Float16)M_LOG2E_F)
#define M_LOG10E_H ((_Float16)M_LOG10E_F)
#define M_LN2_H ((_Float16)M_LN2_F)
#define M_LN10_H ((_Float16)M_LN10_F)
#define M_PI_H ((_Float16)M_PI_F)
#define M_PI_2_H ((_Float16)M_PI_2_F)
#define M_PI_4_H ((_Float16)M_PI_4_F)
#define M_1_PI_H ((_Float16)M_1_PI_F)
#define M_2_PI_H ((_Float16)M_2_PI_F)
#define M_2_SQRTPI_H ((_Float16)M_2_SQRTPI_F)
#define M_SQRT2_H ((_Float16)M_SQRT2_F)
#define M_SQRT1_2_H ((_Float16)M_SQRT1_2_F)

#define M_E_BF ((__bf16)M_E_F)
#define M_LOG2E_BF ((__bf16)M_LOG2E_F)
#define M_LOG10E_BF ((__bf16)M_LOG10E_F)
#define M_LN2_BF ((__bf16)M_LN2_F)
#define M_LN10_BF ((__bf16)M_LN10_F)
#define M_PI_BF ((__bf16)M_PI_F)
#define M_PI_2_BF ((__bf16)M_PI_2_F)
#define M_PI_4_BF ((__bf16)M_PI_4_F)
#define M_1_PI_BF ((__bf16)M_1_PI_F)
#define M_2_PI_BF ((__bf16)M_2_PI_F)
#define M_2_SQRTPI_BF ((__bf16)M_2_SQRTPI_F)
#define M_SQRT2_BF ((__bf16)M_SQRT2_F)
#define M_SQRT1_2_BF ((__bf16)M_SQRT1_2_F)

#define FLT_DIG 6
#define FLT_MANT_DIG 24
#define FLT_MAX_10_EXP 38
#define FLT_MAX_EXP 128
#define FLT_MIN_10_EXP (-37)
#define FLT_MIN_EXP (-125)
#define FLT_RADIX 2
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define FLT_EPSILON 0x1p-23f

#define HALF_DIG 3
#define HALF_MANT_DIG 11
#define HALF_MAX_10_EXP 4
#define HALF_MAX_EXP 16
#define HALF_MIN_10_EXP (-4)
#define HALF_MIN_EXP (-13)
#define HALF_RADIX 2
#define HALF_MAX 0x1.ffcp15f16
#define HALF_MIN 0x1p-14f16
#define HALF_EPSILON 0x1p-10f16

#define BFLT_DIG 2
#define BFLT_MANT_DIG 8
#define BFLT_MAX_10_EXP 38
#define BFLT_MAX_EXP 128
#define BFLT_MIN_10_EXP (-37)
#define BFLT_MIN_EXP (-125)
#define BFLT_RADIX 2
#define BFLT_MAX ((__bf16)0x1.fep127f)
#define BFLT_MIN ((__bf16)0x1p-126f)
#define BFLT_EPSILON ((__bf16)0x1p-7f)

#define CHAR_BIT 8
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define CHAR_MAX SCHAR_MAX
#define CHAR_MIN SCHAR_MIN
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295u
#define LONG_MAX 9223372036854775807l
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 18446744073709551615ul

#define INT8_MAX SCHAR_MAX
#define INT8_MIN SCHAR_MIN
#define UINT8_MAX UCHAR_MAX
#define INT16_MAX SHRT_MAX
#define INT16_MIN SHRT_MIN
#define UINT16_MAX USHRT_MAX
#define INT32_MAX INT_MAX
#define INT32_MIN INT_MIN
#define UINT32_MAX UINT_MAX
#define INT64_MAX LONG_MAX
#define INT64_MIN LONG_MIN
#define UINT64_MAX ULONG_MAX
#define SIZE_MAX ULONG_MAX
