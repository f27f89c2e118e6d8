// The operators that `Value` and `Tile` share.
#pragma once

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators and templates.
// clang-format off
#define IRON_DETAIL_EACH_ARITHMETIC(define, ...)                                \
  define(+, "add", D != boolean, "needs numbers", __VA_ARGS__)                  \
  define(-, "sub", D != boolean, "needs numbers", __VA_ARGS__)                  \
  define(*, "mul", D != boolean, "needs numbers", __VA_ARGS__)                  \
  define(/, "div", D != boolean, "needs numbers", __VA_ARGS__)                  \
  define(%, "rem", is_integer(D), "needs integers: use fmod(...)", __VA_ARGS__) \
  define(<<, "shl", is_integer(D), "needs integers", __VA_ARGS__)               \
  define(>>, "shr", is_integer(D), "needs integers", __VA_ARGS__)               \
  define(&, "bit_and", !is_float(D), "needs integers or booleans", __VA_ARGS__) \
  define(|, "bit_or", !is_float(D), "needs integers or booleans", __VA_ARGS__)  \
  define(^, "bit_xor", !is_float(D), "needs integers or booleans", __VA_ARGS__)
// clang-format on

#define IRON_DETAIL_ARITHMETIC(symbol, op, allowed, rule, Self, Argument)          \
  friend detail::Computed<Self, D> operator symbol(Argument<D> a, Argument<D> b) { \
    static_assert(allowed, "iron: `" #symbol "` " rule);                           \
    return detail::Computed<Self, D>(detail::apply(op, a, b));                     \
  }

#define IRON_DETAIL_COMPOUND(symbol, op, allowed, rule, Argument)                             \
  void operator symbol## = (Argument b) & {                                                   \
    static_assert(allowed, "iron: `" #symbol "=` " rule);                                     \
    detail::assign(this->variable(), detail::apply(op, snapshot(detail::Handle(b).line), b)); \
  }

#define IRON_DETAIL_COMPARISON(Self, Argument, symbol, op, left, right) \
  friend Self<boolean> operator symbol(Argument<D> a, Argument<D> b) {  \
    return Self<boolean>(detail::apply(op, left, right));               \
  }

// For the body of `Self<D>`, whose operands convert to `Argument<D>`.
#define IRON_DETAIL_OPERATORS(Self, Argument)                                      \
  IRON_DETAIL_EACH_ARITHMETIC(IRON_DETAIL_ARITHMETIC, Self, Argument)              \
  IRON_DETAIL_EACH_ARITHMETIC(IRON_DETAIL_COMPOUND, Argument<D>)                   \
  IRON_DETAIL_COMPARISON(Self, Argument, ==, "eq", a, b)                           \
  IRON_DETAIL_COMPARISON(Self, Argument, !=, "ne", a, b)                           \
  IRON_DETAIL_COMPARISON(Self, Argument, <, "lt", a, b)                            \
  IRON_DETAIL_COMPARISON(Self, Argument, <=, "le", a, b)                           \
  IRON_DETAIL_COMPARISON(Self, Argument, >, "lt", b, a)                            \
  IRON_DETAIL_COMPARISON(Self, Argument, >=, "le", b, a)                           \
  friend detail::Computed<Self, D> operator-(Argument<D> a) {                      \
    static_assert(D != boolean, "iron: `-` needs a number");                       \
    return detail::Computed<Self, D>(detail::apply("neg", a));                     \
  }                                                                                \
  friend detail::Computed<Self, D> operator~(Argument<D> a) {                      \
    static_assert(is_integer(D), "iron: `~` needs an integer");                    \
    return detail::Computed<Self, D>(detail::apply("bit_not", a));                 \
  }                                                                                \
  Self operator!() const {                                                         \
    static_assert(D == boolean, "iron: `!` needs a boolean: compare with `== 0`"); \
    return Self(detail::apply("bit_not", snapshot(variable_.line)));               \
  }

#define IRON_DETAIL_REFUSE_ONE_MIXED(Self, symbol)                               \
  template <DType D, DType E>                                                    \
    requires(D != E)                                                             \
  auto operator symbol(const Self<D>& a, const Self<E>& /*b*/) {                 \
    static_assert(detail::misused<D>, "iron: mixing dtypes needs cast<D>(...)"); \
    return a;                                                                    \
  }

#define IRON_DETAIL_REFUSE_MIXED(Self)   \
  IRON_DETAIL_REFUSE_ONE_MIXED(Self, +)  \
  IRON_DETAIL_REFUSE_ONE_MIXED(Self, -)  \
  IRON_DETAIL_REFUSE_ONE_MIXED(Self, *)  \
  IRON_DETAIL_REFUSE_ONE_MIXED(Self, /)  \
  IRON_DETAIL_REFUSE_ONE_MIXED(Self, %)  \
  IRON_DETAIL_REFUSE_ONE_MIXED(Self, <<) \
  IRON_DETAIL_REFUSE_ONE_MIXED(Self, >>) \
  IRON_DETAIL_REFUSE_ONE_MIXED(Self, &)  \
  IRON_DETAIL_REFUSE_ONE_MIXED(Self, |)  \
  IRON_DETAIL_REFUSE_ONE_MIXED(Self, ^)  \
  IRON_DETAIL_REFUSE_ONE_MIXED(Self, ==) \
  IRON_DETAIL_REFUSE_ONE_MIXED(Self, !=) \
  IRON_DETAIL_REFUSE_ONE_MIXED(Self, <)  \
  IRON_DETAIL_REFUSE_ONE_MIXED(Self, <=) \
  IRON_DETAIL_REFUSE_ONE_MIXED(Self, >)  \
  IRON_DETAIL_REFUSE_ONE_MIXED(Self, >=)
// NOLINTEND(bugprone-macro-parentheses)
