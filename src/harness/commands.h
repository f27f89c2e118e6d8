// The runner's commands that need no worker. Each returns the exit status.
#pragma once

#include "measure/records/request.h"

namespace iron::harness {

/// Write each selected kernel's code and launch plan
int build(const events::Request& request);

/// List the kernels, or show one's IR or code
int inspect(const events::Request& request);

/// Compile each of the request's files, and list its kernels
int check(const events::Request& request);

/// Launch a kernel in the request's file
int launch_once(const events::Request& request);

}  // namespace iron::harness
