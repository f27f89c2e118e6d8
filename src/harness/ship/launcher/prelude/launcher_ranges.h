// Interval arithmetic in C99, as compiler/specialize/ranges.cpp has it. A result that would
// overflow can be anything.

// provides: iron_range
typedef struct {
  int64_t low, high;
} iron_range;

// provides: iron_between
static iron_range iron_between(int64_t low, int64_t high) {
  const iron_range range = {low, high};
  return range;
}

// provides: iron_anything
static iron_range iron_anything(void) { return iron_between(INT64_MIN, INT64_MAX); }

// provides: iron_is_point
static int iron_is_point(iron_range a) { return a.low == a.high; }

// provides: iron_point
static iron_range iron_point(uint64_t bits, uint64_t mask, uint64_t sign) {
  const int64_t value = (int64_t)iron_extend(bits & mask, sign);
  return iron_between(value, value);
}

// provides: iron_fit
// What does not fit in its dtype has wrapped round.
static iron_range iron_fit(iron_range a, uint64_t mask, uint64_t sign) {
  const iron_range all = iron_between((int64_t)(0 - sign), (int64_t)(mask ^ sign));
  return a.low < all.low || a.high > all.high ? all : a;
}

// provides: iron_range_min
static iron_range iron_range_min(iron_range a, iron_range b) {
  return iron_between(a.low < b.low ? a.low : b.low, a.high < b.high ? a.high : b.high);
}

// provides: iron_range_max
static iron_range iron_range_max(iron_range a, iron_range b) {
  return iron_between(a.low > b.low ? a.low : b.low, a.high > b.high ? a.high : b.high);
}

// provides: iron_hull
static iron_range iron_hull(iron_range a, iron_range b) {
  return iron_between(iron_range_min(a, b).low, iron_range_max(a, b).high);
}

// provides: iron_range_select
static iron_range iron_range_select(iron_range condition, iron_range a, iron_range b) {
  if (!iron_is_point(condition)) return iron_hull(a, b);
  return condition.low == 1 ? a : b;
}

// provides: iron_range_add
static iron_range iron_range_add(iron_range a, iron_range b) {
  if ((b.low < 0 && a.low < INT64_MIN - b.low) || (b.high > 0 && a.high > INT64_MAX - b.high))
    return iron_anything();
  return iron_between(a.low + b.low, a.high + b.high);
}

// provides: iron_range_sub
static iron_range iron_range_sub(iron_range a, iron_range b) {
  if ((b.high > 0 && a.low < INT64_MIN + b.high) || (b.low < 0 && a.high > INT64_MAX + b.low))
    return iron_anything();
  return iron_between(a.low - b.high, a.high - b.low);
}

// provides: iron_range_neg
static iron_range iron_range_neg(iron_range a, iron_range same) {
  (void)same;
  return iron_range_sub(iron_between(0, 0), a);
}

// provides: iron_range_mul
static iron_range iron_product(int64_t a, int64_t b) {
  const uint64_t sign = UINT64_C(1) << 63;
  if (a != 0 && iron_abs((uint64_t)b, sign) > (sign - 1) / iron_abs((uint64_t)a, sign))
    return iron_anything();
  return iron_between(a * b, a * b);
}

static iron_range iron_range_mul(iron_range a, iron_range b) {
  return iron_hull(iron_hull(iron_product(a.low, b.low), iron_product(a.low, b.high)),
                   iron_hull(iron_product(a.high, b.low), iron_product(a.high, b.high)));
}

// provides: iron_range_div
// x / 0 is 0.
static iron_range iron_range_div(iron_range a, iron_range b) {
  if (b.low < 0) return iron_anything();
  if (b.low == 0) return iron_hull(a, iron_between(0, 0));
  return iron_hull(iron_between(a.low / b.low, a.high / b.low),
                   iron_between(a.low / b.high, a.high / b.high));
}

// provides: iron_range_rem
// x % 0 is x.
static iron_range iron_range_rem(iron_range a, iron_range b) {
  if (a.low < 0) return iron_anything();
  if (b.low > a.high) return a;
  return iron_between(0, b.low > 0 && b.high <= a.high ? b.high - 1 : a.high);
}

// provides: iron_range_shl
static iron_range iron_range_shl(iron_range a, iron_range count) {
  if (!iron_is_point(count) || count.low < 0 || count.low >= 8) return iron_anything();
  return iron_range_mul(a, iron_between(1 << count.low, 1 << count.low));
}

// provides: iron_range_shr
static iron_range iron_range_shr(iron_range a, iron_range count) {
  const uint64_t sign = UINT64_C(1) << 63;
  if (!iron_is_point(count) || count.low < 0 || count.low >= 8) return iron_anything();
  return iron_between((int64_t)iron_shr((uint64_t)a.low, (uint64_t)count.low, sign),
                      (int64_t)iron_shr((uint64_t)a.high, (uint64_t)count.low, sign));
}

// provides: iron_range_bit_and
static iron_range iron_range_bit_and(iron_range a, iron_range b) {
  (void)a;
  return b.low >= 0 ? iron_between(0, b.high) : iron_anything();
}

// provides: iron_range_lt
static iron_range iron_range_lt(iron_range a, iron_range b) {
  return iron_between(a.high < b.low, a.low < b.high);
}

// provides: iron_range_le
static iron_range iron_range_le(iron_range a, iron_range b) {
  return iron_between(a.high <= b.low, a.low <= b.high);
}

// provides: iron_range_eq
static iron_range iron_range_eq(iron_range a, iron_range b) {
  return iron_between(0, a.low <= b.high && b.low <= a.high);
}

// provides: iron_range_ne
static iron_range iron_range_ne(iron_range a, iron_range b) {
  return iron_between(a.high < b.low || b.high < a.low, 1);
}

// provides: iron_truth_bit_not
static iron_range iron_truth_bit_not(iron_range a, iron_range same) {
  (void)same;
  return iron_between(1 - a.high, 1 - a.low);
}

// provides: iron_truth_bit_and
static iron_range iron_truth_bit_and(iron_range a, iron_range b) { return iron_range_min(a, b); }

// provides: iron_truth_bit_or
static iron_range iron_truth_bit_or(iron_range a, iron_range b) { return iron_range_max(a, b); }
