// The attributes that give a kernel its place in the launch.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace iron::metal {

struct Builtin {
  std::string_view name;
  unsigned most_components;
};

inline constexpr std::array<Builtin, 20> builtins = {{
    {"dispatch_quadgroups_per_threadgroup", 1},
    {"dispatch_simdgroups_per_threadgroup", 1},
    {"dispatch_threads_per_threadgroup", 3},
    {"grid_origin", 3},
    {"grid_size", 3},
    {"quadgroup_index_in_threadgroup", 1},
    {"quadgroups_per_threadgroup", 1},
    {"simdgroup_index_in_threadgroup", 1},
    {"simdgroups_per_threadgroup", 1},
    {"thread_execution_width", 1},
    {"thread_index_in_quadgroup", 1},
    {"thread_index_in_simdgroup", 1},
    {"thread_index_in_threadgroup", 1},
    {"thread_position_in_grid", 3},
    {"thread_position_in_threadgroup", 3},
    {"threadgroup_position_in_grid", 3},
    {"threadgroups_per_grid", 3},
    {"threads_per_grid", 3},
    {"threads_per_simdgroup", 1},
    {"threads_per_threadgroup", 3},
}};

/// Return null for any other name
constexpr const Builtin* find_builtin(std::string_view name) {
  const auto* found = std::ranges::find(builtins, name, &Builtin::name);
  return found == builtins.end() ? nullptr : found;
}

}  // namespace iron::metal
