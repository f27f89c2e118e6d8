// Reading the values of flags that the CLI passes on as they were typed.
#pragma once

#include <iron/const_value.h>
#include <iron/grid.h>

#include <string>
#include <string_view>
#include <vector>

namespace iron::runner {

/// One use of a flag that takes KEY=VALUE
struct Assigned {
  std::string key;
  std::string value;
};

/// Split each at its first `=`, or throw an `Error` that shows the flag's form
std::vector<Assigned> assignments(const std::vector<std::string>& uses, std::string_view flag,
                                  std::string_view form);

/// Read each `--constant`. A list of numbers sets "KEY[0]", "KEY[1]" and so on.
Constants constants_of(const std::vector<std::string>& uses);

/// Read X[,Y,Z]
Dim3 dim3_of(std::vector<std::uint64_t> sizes);

}  // namespace iron::runner
