// The runner's commands that need no worker. Each returns the exit status.
#pragma once

#include "requests/request.h"

namespace iron::runner {

/// Write each selected kernel's code and launch plan
int build(const requests::Build& request);

/// List the kernels, or show one's IR or code
int inspect(const requests::Inspect& request);

/// Compile each of the request's files, and list its kernels
int check(const requests::Check& request);

/// Launch a kernel in the request's file
int launch_once(const requests::Run& request);

}  // namespace iron::runner
