#include "cli/project/settings.h"

namespace iron::cli {
namespace {

void take_timing(requests::TimingOptions& timing, const Manifest& manifest) {
  timing.warmup_iters = manifest.warmup_iters.value_or(timing.warmup_iters);
  timing.bench_iters = manifest.bench_iters.value_or(timing.bench_iters);
  timing.policies = manifest.policies;
}

}  // namespace

requests::ProjectSettings project_settings(const Manifest& manifest) {
  return {.default_tol = manifest.default_tol.value_or(requests::default_tolerance),
          .metal = manifest.metal,
          .tuning_file = manifest.root / "iron-tuning.json"};
}

void take_settings(requests::Test& request, const Manifest& manifest) {
  request.jobs.project = project_settings(manifest);
  request.cases = manifest.cases.value_or(request.cases);
}

void take_settings(requests::Bench& request, const Manifest& manifest) {
  request.jobs.project = project_settings(manifest);
  take_timing(request.timing, manifest);
}

void take_settings(requests::Tune& request, const Manifest& manifest) {
  request.jobs.project = project_settings(manifest);
  take_timing(request.timing, manifest);
  request.store = manifest.target() / "tuning";
}

void take_settings(requests::Build& request, const Manifest& manifest) {
  request.project = project_settings(manifest);
  request.output = request.output.empty()
                       ? manifest.target() / "kernels"
                       : std::filesystem::absolute(request.output).lexically_normal();
}

void take_settings(requests::Inspect& request, const Manifest& manifest) {
  request.project = project_settings(manifest);
}

void take_settings(requests::BundleProject& request, const Manifest& manifest) {
  request.jobs.project = project_settings(manifest);
  request.cases = manifest.cases.value_or(request.cases);
}

}  // namespace iron::cli
