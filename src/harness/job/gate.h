// The rules of `--against`: it passes only what it compared, or what `--accept` names.
#pragma once

#include <iron/error.h>

#include <string_view>
#include <vector>

#include "harness/setup/registry.h"

namespace iron::runner {

/// Whether a job has to match the other checkout's
bool is_gated(const Job& job, const std::optional<requests::OtherCheckout>& against);

/// Return the error of a bench that cannot be compared with the other checkout's, for this reason
Error not_compared(std::string_view reason);

/// Throw an `Error` if `--accept` names none of the selected jobs, or no shard has one to compare
void check_gate(const requests::OtherCheckout& against, tune::Shard shard,
                const std::vector<Job>& jobs);

}  // namespace iron::runner
