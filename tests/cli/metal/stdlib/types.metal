// Facts about types, which hold if this file compiles.
#include <metal_stdlib>
#include <simd/simd.h>
using namespace metal;

template <typename T>
constexpr bool laid_out(size_t size, size_t alignment) {
  return sizeof(T) == size && alignof(T) == alignment && __is_trivial(T);
}

static_assert(laid_out<bool3>(4, 4) && laid_out<uchar2>(2, 2) && laid_out<half3>(8, 8));
static_assert(laid_out<float3>(16, 16) && laid_out<bfloat4>(8, 8) && laid_out<long3>(32, 32));
static_assert(laid_out<packed_float3>(12, 4) && laid_out<packed_char3>(3, 1));
static_assert(laid_out<half2x3>(16, 8) && laid_out<float3x2>(24, 8) && laid_out<float3x3>(48, 16));
static_assert(laid_out<array<short, 5>>(10, 2) && sizeof(atomic_ulong) == 8);
static_assert(is_same_v<simd_float4x4, matrix<float, 4, 4>> && is_same_v<vector_uint2, uint2>);

// Constructors and swizzles.
constant constexpr int4 counted(1, 2, 3, 4);
static_assert(all(int4(counted.xy, counted.ba) == counted) && all(int4(1, counted.yzw) == counted));
static_assert(all(int4(1, int2(2, 3), 4) == counted) && all(int4(float4(counted) + 0.5) == counted));
static_assert(all(counted.wwyx == int4(4, 4, 2, 1)) && all(int2(5, 6).grrg == int4(6, 5, 5, 6)));
static_assert(counted.zyx.g == 2 && counted[3] == 4 && all(int3() == 0) && all(int3(7) == 7));
static_assert(all(int4{1, 2, 3} == int4(1, 2, 3, 0)) && all(int3{1, 2} == int3(1, 2, 0)));
static_assert(all(half2(bfloat2(1.5, 2)) == half2(1.5, 2)));

constexpr int4 rearranged(int4 v) {
  v.wx = v.xw;
  v.gb *= 10;
  v.a += 1;
  return v;
}
static_assert(all(rearranged(counted) == int4(4, 20, 30, 2)));

// A scalar widens by itself, but a vector changes its type only when told to.
static_assert(is_convertible_v<int, float3> && is_convertible_v<packed_float3, float3>);
static_assert(!is_convertible_v<int3, float3> && is_constructible_v<float3, int3>);
static_assert(!is_constructible_v<float4, float2>);

template <typename T, ushort N>
constexpr int length_of(vec<T, N>) {
  return N;
}
static_assert(length_of(half3()) == 3 && vec_elements<uint2>::value == 2);

// The types of results.
static_assert(is_same_v<decltype(half2() * 2.0), half2> && is_same_v<decltype(uchar2() + 1), uchar2>);
static_assert(is_same_v<decltype(exp(1.0h)), half> && is_same_v<decltype(fast::exp(1.0h)), float>);
static_assert(is_same_v<decltype(pow(1.0h, 2)), half> && is_same_v<decltype(sqrt(2)), float>);
static_assert(is_same_v<decltype(exp(bfloat())), float> && is_same_v<decltype(max(1u, 2)), uint>);
static_assert(is_same_v<decltype(min(uchar(), uchar())), uchar>);
static_assert(is_same_v<decltype(absdiff(short2(), 1)), ushort2>);
static_assert(is_same_v<decltype(float2x3() * float4x2()), float4x3>);

constant constexpr uniform<int> stride = make_uniform(6);
static_assert(stride / make_uniform(2) == 3);

constexpr int total(initializer_list<int> list) {
  int sum = 0;
  for (int factor : {1, 10})
    for (int x : list) sum += factor * x;
  return sum;
}
constant constexpr int std = total({1, 2, 3});
static_assert(std == 66);

// Limits and traits.
static_assert(numeric_limits<float>::max() == FLT_MAX && numeric_limits<float>::min() == FLT_MIN);
static_assert(numeric_limits<half>::lowest() == -65504 && MAXHALF == 65504);
static_assert(numeric_limits<half>::epsilon() == HALF_EPSILON && HALF_MIN * 16384 == 1);
static_assert(numeric_limits<bfloat>::max() == MAXBFLOAT && isinf(numeric_limits<bfloat>::infinity()));
static_assert(isnan(numeric_limits<half>::quiet_NaN()) && numeric_limits<float>::digits10 == 6);
static_assert(numeric_limits<char>::min() == -128 && numeric_limits<long>::min() == LONG_MIN);
static_assert(numeric_limits<ulong>::max() == ULONG_MAX && numeric_limits<bool>::max());
static_assert(all(numeric_limits<ushort2>::max() == USHRT_MAX));
static_assert(is_floating_point_v<half> && is_floating_point_v<bfloat> && is_signed_v<half>);
static_assert(is_same_v<remove_addrspace_t<device int>, int>);
static_assert(is_same_v<make_unsigned_t<int3>, uint3> && is_same_v<make_scalar_t<half4>, half>);
static_assert(is_same_v<make_index_sequence<3>, integer_sequence<size_t, 0, 1, 2>>);
static_assert(as_type<uint>(1.0) == 0x3f800000 && as_type<uint>(uchar4(1, 2, 3, 4)) == 0x04030201);
static_assert(array<int, 3>{4, 5, 6}.back() == 6 && array<int, 3>().size() == 3);

// A program's own overloads win over the library's, and may take the names that it leaves free.
namespace own {
using namespace metal;
template <typename T>
constexpr int clamp(T, T, T) {
  return -7;
}
static_assert(clamp(1u, 2u, 3u) == -7);
}  // namespace own

constexpr int log1p(float) { return 1; }
static_assert(log1p(0.5h) == 1);

namespace metal {
template <typename...>
struct make_void {
  using type = void;
};
template <typename... T>
using void_t = typename make_void<T...>::type;
inline bfloat sqrt(bfloat x) { return bfloat(__metal_sqrt(float(x), __METAL_PRECISE_MATH__)); }
}  // namespace metal

kernel void uses_every_address_space(device float4* a, constant packed_float3* b,
                                     threadgroup half4* c, volatile device float2* d,
                                     constant float4x4& m) {
  a[0].xy += b[1].zx;
  c[0].rgb = half3(m[2].bgr) * c[1].a;
  d[0] = d[1];
  d[2] += a[1].zw;
  a[2] *= m;
  a[3] = mix(a[3], float4(b[0], d[3][1]), float(sqrt(bfloat(2))));
}
