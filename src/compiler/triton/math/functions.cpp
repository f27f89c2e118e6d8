#include "compiler/triton/math/functions.h"

#include <numbers>

#include "compiler/triton/math/rounding.h"
#include "support/errors.h"

namespace iron::triton {
namespace {

using ir::Opcode;

void add_conversions(MathFunctions& all, std::string_view suffix, Rounding rounding) {
  const std::map<std::string_view, DType> dtypes{{"float", f32}, {"double", f64}, {"int", i32},
                                                 {"uint", u32},  {"ll", i64},     {"ull", u64}};
  for (const auto& from : dtypes) {
    for (const auto& to : dtypes) {
      if (!is_float(from.second) && !is_float(to.second)) continue;
      all[formatted("{}2{}_{}", from.first, to.first, suffix)] =
          unary([=](Number x) { return convert(x.to(from.second), to.second, rounding); });
    }
  }
}

void add_rounded(MathFunctions& all, std::string_view suffix, Rounding rounding) {
  using enum Opcode;
  const auto rounded = [=](Opcode code) {
    return MathFunction{ir::info(code).operands,
                        [=](const Numbers& x) { return compute_rounded(code, x, rounding); }};
  };
  for (const char* dtype : {"f", "d"}) {
    for (const Opcode code : {add, sub, mul, div, sqrt})
      all[formatted("{}{}_{}", dtype, ir::info(code).name, suffix)] = rounded(code);
    all[formatted("{}rcp_{}", dtype, suffix)] =
        unary([=](Number x) { return compute_rounded(div, {x.like(1), x}, rounding); });
  }
  all[formatted("fma_{}", suffix)] = all[formatted("fmaf_{}", suffix)] = rounded(fma);
  add_conversions(all, suffix, rounding);
}

// Those whose names follow no rule.
MathFunctions float_intrinsics() {
  using enum Opcode;
  constexpr double log2_10 = std::numbers::ln10 / std::numbers::ln2;
  const auto as = [](DType dtype) { return unary([=](Number x) { return x.bits_as(dtype); }); };
  const auto high_half = [](Number x) { return (x.bits() >> 32 << 32).bits_as(f64); };
  return {{"finitef", unary(std::mem_fn(&Number::is_finite))},
          {"isfinited", unary(std::mem_fn(&Number::is_finite))},
          {"isinff", unary(std::mem_fn(&Number::is_infinite))},
          {"isinfd", unary(std::mem_fn(&Number::is_infinite))},
          {"isnanf", unary(std::mem_fn(&Number::is_nan))},
          {"isnand", unary(std::mem_fn(&Number::is_nan))},
          {"signbitf", unary(std::mem_fn(&Number::has_sign_bit))},
          {"signbitd", unary(std::mem_fn(&Number::has_sign_bit))},
          {"float_as_int", as(i32)},
          {"float_as_uint", as(i32)},
          {"int_as_float", as(f32)},
          {"uint_as_float", as(f32)},
          {"double_as_longlong", as(i64)},
          {"longlong_as_double", as(f64)},
          {"double2hiint", unary([](Number x) { return x.bits() >> 32; })},
          {"double2loint", as(i64)},
          {"hiloint2double", binary([](Number high, Number low) {
             return ((high.to(u64) << 32) | low.to(u32).to(u64)).bits_as(f64);
           })},
          {"saturatef", unary([](Number x) { return where(x > 0, x(min, 1.0), 0); })},
          {"frsqrt_rn", unary([](Number x) { return 1 / x.to(f64)(sqrt); })},
          {"rcp64h", unary([=](Number x) { return high_half(1 / high_half(x)); })},
          {"fast_fdividef", binary([](Number a, Number b) { return a(fast_div, b); })},
          {"fast_expf", unary([](Number x) { return (x * std::numbers::log2e)(fast_exp2); })},
          {"fast_exp10f", unary([](Number x) { return (x * log2_10)(fast_exp2); })},
          {"fast_powf", binary([](Number a, Number b) { return (b * a(log2))(fast_exp2); })}};
}

MathFunctions all_functions() {
  MathFunctions all = integer_functions();
  all.merge(float_intrinsics());
  for (const auto some : {elementary_functions, special_functions, bessel_functions}) {
    for (const auto& [name, function] : some())
      all[name] = all[name + 'f'] = {function.operands, function.compute, true};
  }
  for (const std::string name : {"sinf", "cosf", "tanf", "tanhf", "logf", "log2f", "log10f"})
    all["fast_" + name] = all.at(name);
  add_rounded(all, "rn", Rounding::nearest_even);
  add_rounded(all, "rz", Rounding::toward_zero);
  add_rounded(all, "rd", Rounding::down);
  add_rounded(all, "ru", Rounding::up);
  return all;
}

}  // namespace

const MathFunction* find_libdevice_function(std::string_view symbol) {
  static const MathFunctions all = all_functions();
  constexpr std::string_view prefix = "__nv_";
  const auto found =
      symbol.starts_with(prefix) ? all.find(symbol.substr(prefix.size())) : all.end();
  return found == all.end() ? nullptr : &found->second;
}

}  // namespace iron::triton
