// The parts of Metal that Iron refuses by name.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace iron::metal {

/// Return the refusal for a type, function, namespace or attribute that Metal has and Iron lacks
std::optional<std::string> refusal_of_name(std::string_view name);

}  // namespace iron::metal
