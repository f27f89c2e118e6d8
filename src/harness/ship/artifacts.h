// What `iron build` and `iron inspect` can make of a kernel, with no device.
#pragma once

#include <iron/resources.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/generate.h"
#include "harness/ship/launcher/launcher.h"
#include "harness/ship/winner_lookup.h"
#include "requests/parts.h"

namespace iron::runner {

/// One choice of `--emit`
struct ArtifactKind {
  std::string_view name;
  std::string_view extension;
  std::optional<device::Target> target;  ///< Absent for the traced IR
};

/// Throws an `Error` that lists the kinds, or says what this one needs
const ArtifactKind& artifact_kind(std::string_view name);

struct Artifact {
  std::string text;
  std::optional<abi::LaunchPlan> plan;
  std::vector<std::string> warnings;
  std::optional<launcher::Subject> launcher = {};  ///< For CUDA
  std::string conflict = {};  ///< Why it cannot be shipped beside some other kernel
  std::vector<ir::Remark> remarks = {};
};

struct ArtifactOptions {
  requests::CodeOptions code;
  std::shared_ptr<WinnerLookup> winners;  ///< Null for none
  std::string prefix = {};                ///< Of the names of C launchers
  bool is_for_this_gpu = false;           ///< Without `--arch`, it is otherwise for any
  bool is_for_usual_launch = false;  ///< As a device first compiles it, and not for every launch
};

Artifact make_artifact(const Kernel& kernel, const ArtifactKind& kind,
                       const ArtifactOptions& options, const passes::Options& pass_options = {});

/// Compile the code of an artifact for CUDA, and return what that takes of a GPU
Resources cuda_resources(const Artifact& artifact);

/// Throws an `Error` for an unknown `--arch`, a bad `--prefix`, or a `--constant` that is malformed
/// or that none of these kernels has
void check_code_options(const ArtifactOptions& options, const std::vector<Kernel>& kernels);

}  // namespace iron::runner
