// Asking a worker what tunings give each kernel, so that no setup can end a build.
#pragma once

#include "compiler/scalar/target.h"
#include "harness/ship/built_winners.h"

namespace iron::runner {

class WinnerLookup {
 public:
  /// `constants` are the command line's
  WinnerLookup(const std::vector<Kernel>& kernels, const requests::ProjectSettings& project,
               const std::vector<std::string>& constants);

  /// Return those of one of the kernels. `gpu` must be the same each time.
  BuiltWinner find(const Kernel& kernel, passes::Target target, const passes::CudaGpu& gpu);

 private:
  requests::WinnerWorker request_;
  bool is_needed_;
  std::map<passes::Target, BuiltWinners> found_;
};

/// Be that worker
void work(const requests::WinnerWorker& request);

}  // namespace iron::runner
