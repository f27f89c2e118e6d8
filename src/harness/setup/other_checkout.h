// The benches of `--against DIR`. They are loaded into this process, to run on the same memory.
#pragma once

#include "harness/setup/registry.h"
#include "harness/setup/setup_data.h"
#include "harness/setup/sweep.h"

namespace iron::runner {

/// Load the other checkout's library for good, which registers its benches
void load_other_checkout(const requests::OtherCheckout& other);

/// Return a bench's setup in the other checkout, with that checkout's files and without its rivals
detail::SetupData earlier_setup(const KernelBench& bench, DType dtype, Sweep& point,
                                const requests::OtherCheckout& other);

/// Do that, and also run there the rest of its code: its grids, and the tracing of its kernels
///
/// Throws an `Error` if either checkout has loaded a library in place of the other's.
detail::SetupData traced_earlier_setup(const KernelBench& bench, DType dtype, Sweep& point,
                                       const requests::OtherCheckout& other);

}  // namespace iron::runner
