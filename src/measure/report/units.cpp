#include "measure/report/units.h"

#include <array>
#include <cmath>
#include <utility>

#include "support/text.h"

namespace iron::report {
namespace {

// Returns a value in the multiple of its unit that suits it, and that multiple's symbol.
std::pair<double, std::string_view> scaled(double value, Unit unit) {
  if (unit == Unit::ratio) return {value, "×"};
  if (unit == Unit::percent) return {value, "%"};
  if (unit == Unit::bytes && value >= 1e6) return {value / 1e6, " MB"};
  if (unit == Unit::bytes && value >= 1e3) return {value / 1e3, " kB"};
  if (unit == Unit::bytes) return {value, " B"};
  if (unit == Unit::number || value == 0) return {value, ""};
  if (value >= 1e6) return {value / 1e6, " s"};
  if (value >= 1e3) return {value / 1e3, " ms"};
  if (value >= 1) return {value, " µs"};
  return {value * 1e3, " ns"};
}

}  // namespace

std::string_view to_string(Unit unit) {
  constexpr std::array names{"number", "microseconds", "ratio", "percent", "bytes"};
  return names.at(static_cast<std::size_t>(unit));
}

std::string quantity(double value, Unit unit) {
  const auto [number, symbol] = scaled(value, unit);
  const double size = std::abs(number);
  if (size >= 1e7 || (size < 0.1 && unit != Unit::percent))
    return formatted("{:.2g}{}", number, symbol);
  // Near 1, a ratio needs a third decimal to be told from a threshold of 1%.
  if (unit == Unit::ratio && std::abs(number - 1) < 0.05) return formatted("{:.3f}×", number);
  const int decimals = (size < 100 ? 1 : 0) + (size < 10 ? 1 : 0);
  return formatted("{:.{}f}{}", number, decimals, symbol);
}

std::string ratio_range(double low, double high) {
  const std::string from = quantity(low, Unit::ratio);
  const std::string to = quantity(high, Unit::ratio);
  if (from == to && low >= 0.1 && high < 10) return formatted("{:.3f}× to {:.3f}×", low, high);
  return formatted("{} to {}", from, to);
}

std::string tick_label(double value, Unit unit) {
  const auto [number, symbol] = scaled(value, unit);
  return formatted("{:.6g}{}", number + 0.0, symbol);  // The sum drops the sign of a zero.
}

std::string grouped(std::uint64_t count) {
  return count < 1000 ? std::to_string(count)
                      : formatted("{},{:03}", grouped(count / 1000), count % 1000);
}

std::string amount(std::uint64_t count, std::string_view one, std::string_view many) {
  if (count == 1) return formatted("1 {}", one);
  return formatted("{} {}{}", grouped(count), many.empty() ? one : many, many.empty() ? "s" : "");
}

}  // namespace iron::report
