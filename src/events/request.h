// What the CLI asks of a runner.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace iron::events {

/// The environment variable that holds a request
///
/// A runner's arguments are only `COMMAND [--filter TEXT]`, which every version takes. The rest
/// travels where an older runner can overlook it.
inline constexpr const char* request_variable = "IRON_REQUEST";

// The exit statuses of `iron` and of a runner.
inline constexpr int exit_success = 0;
inline constexpr int exit_failure = 1;
inline constexpr int exit_usage = 2;

struct Request {
  std::string command;
  std::string filter;

  // For test and bench.
  std::vector<std::string> devices;
  double timeout_seconds = 120;
  bool list = false;
  bool roofline = false;
  std::uint64_t warmup_iters = 5;
  std::uint64_t bench_iters = 20;
  double default_tol = 1e-4;

  // For build and inspect.
  std::vector<std::string> dtypes;
  std::vector<std::string> constants;  ///< NAME=VALUE
  std::vector<std::uint64_t> group_size;
  std::vector<std::string> emit;
  std::string output;
  std::string kernel;
  bool ir = false;
  std::string pass;
};

std::string to_json(const Request& request);
Request parse_request(std::string_view json);

}  // namespace iron::events
