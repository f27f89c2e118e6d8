#pragma once

#include "cli/output/runner_client.h"

namespace iron::cli {

/// Do as `send_request` does, with the shards of a test, bench or tuning as jobs on Slurm
///
/// The nodes have to see `scratch`, the project and Iron's installation at the same paths.
int send_request_to_slurm(const Command& launch, const Path& scratch,
                          const requests::Request& request, const SlurmOptions& slurm,
                          const Outputs& outputs, Terminal& terminal);

}  // namespace iron::cli
