// The dtypes of emitted CPU and CUDA code.

using f32 = float;
using f16 = unsigned short;  // Narrow floats are kept as their bits.
using bf16 = unsigned short;
using f8e4m3 = unsigned char;
using f8e5m2 = unsigned char;
using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;

// provides: f64
using f64 = double;
