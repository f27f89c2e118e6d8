#include "harness/bench/identities.h"

#include <map>
#include <set>

#include "harness/bench/bench_job.h"
#include "harness/job/names.h"
#include "harness/test/testing.h"
#include "support/errors.h"

namespace iron::runner {
namespace {

// A setup that fails is reported in its turn, and one that is skipped has no result.
std::set<std::string> shapes_of(const Job& job, const requests::JobOptions& options,
                                const std::vector<std::string>& axes,
                                const device::Backend& backend) {
  std::set<std::string> shapes;
  Sweep sweep(axes);
  for (bool more = true; more; more = sweep.advance()) {
    try {
      Draws draws = Draws::numbered(options.seed, job.name, 0);
      const detail::SetupData setup = job.test != nullptr
                                          ? test_setup(*job.test, job.dtype, draws)
                                          : bench_setup(job, sweep, options.project);
      if (reason_it_cannot_run(setup, backend).empty())
        shapes.insert(draws.drew_anything() ? std::string(drawn_shape) : shape_at(setup, sweep));
    } catch (...) {  // NOLINT(bugprone-empty-catch)
    }
  }
  return shapes;
}

Error repeated(const Job& first, const Job& second, const std::string& shape) {
  return error_at(second.line,
                  "the {} '{}' for {} at shape {} is also at {}, and their results could not be "
                  "told apart: rename one{}",
                  second.test != nullptr ? "test" : "bench", on_one_line(second.name),
                  to_string(second.dtype), shape, to_string(first.line),
                  shape == drawn_shape ? "" : ", or give it another .shape(...)");
}

}  // namespace

void check_identities(const std::vector<Job>& jobs, const requests::JobOptions& options,
                      const std::vector<std::string>& axes, const device::Backend& backend,
                      const std::function<void(std::size_t)>& start) {
  std::map<std::pair<std::string, DType>, std::vector<std::size_t>> namesakes;
  for (std::size_t place = 0; place < jobs.size(); ++place) {
    const Job& job = jobs[place];
    if (job.test != nullptr || job.bench != nullptr)
      namesakes[{job.name, job.dtype}].push_back(place);
  }
  for (const auto& [name, places] : namesakes) {
    if (places.size() < 2) continue;
    std::map<std::string, const Job*> owners;
    for (const std::size_t place : places) {
      start(place);
      for (const std::string& shape : shapes_of(jobs[place], options, axes, backend)) {
        const auto [owner, is_new] = owners.emplace(shape, &jobs[place]);
        if (!is_new) throw repeated(*owner->second, jobs[place], shape);
      }
    }
  }
}

}  // namespace iron::runner
