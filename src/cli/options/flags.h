// Every command and flag, and where its value goes.
#pragma once

#include <CLI/App.hpp>

#include "cli/options/options.h"

namespace iron::cli {

inline constexpr double max_timeout_seconds = 1e6;

/// `options` must outlast the parsing
void add_commands(CLI::App& app, Options& options);

}  // namespace iron::cli
