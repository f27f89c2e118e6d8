#pragma once

namespace iron::tune {

/// A candidate that takes this many times as long as the best is not worth timing in full
inline constexpr double hopeless_factor = 2;

}  // namespace iron::tune
