// Numbers as a report shows them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace iron::report {

enum class Unit : std::uint8_t { number, microseconds, ratio, percent, bytes };

std::string_view to_string(Unit unit);

/// Return a measurement to about three digits: "12.3 µs", "1.25×", "4.10%"
std::string quantity(double value, Unit unit);

/// Return "1.96× to 2.04×", with a further decimal if the ends would otherwise read the same
std::string ratio_range(double low, double high);

/// Return a round value with no trailing zeros, and as many digits as tell it from its neighbours
std::string tick_label(double value, Unit unit);

/// Return "1,234,567"
std::string grouped(std::uint64_t count);

/// Return "1 sample" or "12,000 samples"
std::string amount(std::uint64_t count, std::string_view one, std::string_view many = {});

}  // namespace iron::report
