// The exit statuses of `iron` and of a runner.
#pragma once

namespace iron::events {

inline constexpr int exit_success = 0;
inline constexpr int exit_failure = 1;
inline constexpr int exit_usage = 2;

}  // namespace iron::events
