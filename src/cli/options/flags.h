// Every command and flag. Each function adds commands, and parsing leaves the one that was given in
// `chosen`.
#pragma once

#include <CLI/App.hpp>

#include "cli/options/options.h"

namespace iron::cli {

/// `test`, `bench` and `tune`
void add_job_commands(CLI::App& app, Options& chosen);

/// `build`, `inspect`, `check` and `run`
void add_kernel_commands(CLI::App& app, Options& chosen);

/// `report`, `diff`, `merge` and `replay`
void add_saved_run_commands(CLI::App& app, Options& chosen);

}  // namespace iron::cli
