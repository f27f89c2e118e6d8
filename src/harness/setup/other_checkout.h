// The benches of `--against DIR`. They are loaded into this process, to run on the same memory.
#pragma once

#include "harness/setup/registry.h"
#include "harness/setup/setup_data.h"
#include "harness/setup/sweep.h"

namespace iron::harness {

/// Load the other checkout's library for good, which registers its benches
void load_other_checkout(const events::Request& request);

/// Return a job's setup in the other checkout, with that checkout's files and without its rivals
detail::SetupData earlier_setup(const Job& job, Sweep& point, const events::Request& request);

}  // namespace iron::harness
