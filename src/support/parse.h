// Numbers as people type them.
#pragma once

#include <iron/const_value.h>

#include <optional>
#include <string_view>

namespace iron {

/// Read "true", "false", a decimal or "0x" integer, or a float. Anything else gives nothing.
std::optional<ConstValue> parse_number(std::string_view text);

/// Read decimal digits, and nothing else
std::optional<std::uint64_t> parse_natural(std::string_view text);

}  // namespace iron
