#include "runner/bench_job.h"

#include <iron/measure/crossover.h>

#include <algorithm>
#include <array>
#include <map>

#include "runner/benching.h"
#include "runner/buffered_sink.h"
#include "runner/metal_defaults.h"
#include "runner/other_checkout.h"
#include "runner/output.h"
#include "runner/sweep.h"
#include "support/errors.h"

namespace iron::runner {
namespace {

// A point is known by its axes, since its buffers may be the same size as another's.
std::string shape_at(const detail::SetupData& setup, const Sweep& sweep) {
  if (sweep.axes().empty()) return shape_of(setup);
  return setup.shape.empty() ? sweep.label() : formatted("{} {}", setup.shape, sweep.label());
}

void check_rival_name(const detail::SetupData& setup, const std::string& name,
                      std::string_view asker) {
  std::vector<std::string> names{std::string(events::own_implementation)};
  for (const detail::Rival& rival : setup.rivals) names.push_back(rival.name);
  if (name.empty() || std::ranges::find(names, name) != names.end()) return;
  throw usage_error("{} names '{}', and the implementations are {}{}", asker, name, join(names),
                    suggestion(name, names));
}

class BenchJob {
 public:
  explicit BenchJob(JobRun& run) : run_(&run), request_(run.request), sweep_(*run.request) {}

  void run() {
    find_earlier_points();
    for (bool more = run_->job->bench != nullptr; more; more = sweep_.advance()) {
      run_->subject.shape.clear();
      run_->selection.clear();
      run_->enter(phase::next_case);
      run_->attempt([&] { run_point(); });
    }
    send_crossovers();
    for (const auto& [shape, point] : earlier_points_) {
      run_->subject.shape = shape;
      run_->selection = point.selection();
      run_->attempt(
          [&] { throw usage_error("it went missing: {} has it", request_->against_root); });
    }
  }

 private:
  struct Series {
    measure::ScaleDomain scales;
    std::vector<events::Comparison> comparisons;
  };

  // What cannot be set up or run in the other checkout is no measure of this one.
  void find_earlier_points() {
    if (run_->job->earlier == nullptr) return;
    run_->enter(phase::setting_up);
    Sweep sweep(*request_);
    for (bool more = true; more; more = sweep.advance()) {
      try {
        const detail::SetupData setup = earlier_setup(*run_->job, sweep, *request_);
        if (reason_it_cannot_run(setup, *run_->backend).empty())
          earlier_points_.emplace(shape_at(setup, sweep), sweep);
      } catch (...) {
        run_->warner()("in the other checkout, it fails: " + current_exception_message());
      }
    }
  }

  detail::SetupData own_setup() {
    const KernelBench& bench = *run_->job->bench;
    const auto name_point = [&](const detail::SetupData& setup) {
      run_->subject.shape = shape_at(setup, sweep_);
      run_->selection = sweep_.selection();
    };
    try {
      const BenchSetup authored = sweep_.set_up(bench, run_->job->dtype);
      detail::SetupData setup = authored.data();
      setup.bytes_moved = bench.bytes_moved(authored);
      if (!setup.tolerance) setup.tolerance = {request_->default_tol};
      name_point(setup);
      return with_metal_defaults(std::move(setup), *request_);
    } catch (...) {
      if (!sweep_.axes().empty()) name_point({});
      throw;
    }
  }

  void add_other_checkout(detail::SetupData& setup, const Workload::Warn& warn) {
    if (request_->against_root.empty()) return;
    auto point = earlier_points_.extract(run_->subject.shape);
    if (point.empty()) return warn("the other checkout does not have it");
    setup.baseline = events::other_checkout;
    setup.rivals.push_back({setup.baseline, std::make_shared<detail::SetupData>(earlier_setup(
                                                *run_->job, point.mapped(), *request_))});
  }

  void choose_rivals(detail::SetupData& setup, const Workload::Warn& warn) const {
    const std::string& only = request_->only_case;
    check_rival_name(setup, only, "--case");
    std::erase_if(setup.rivals, [&](const detail::Rival& rival) {
      if (!only.empty() && rival.name != only && rival.name != setup.baseline) return true;
      const std::string reason = reason_it_cannot_run(*rival.setup, *run_->backend);
      if (reason.empty()) return false;
      send(events::Capability{run_->subject, rival.name, false, reason});
      if (!rival.setup->skipped_on.contains(device::kind_of_device(run_->subject.device)))
        warn(formatted("its rival '{}' was left out: {}", rival.name, reason));
      return true;
    });
  }

  void run_point() {
    run_->enter(phase::setting_up);
    detail::SetupData setup = own_setup();
    if (const std::string reason = run_->reason_to_skip(setup); !reason.empty())
      return send(events::Skipped{run_->subject, reason});
    const Workload::Warn warn = run_->warner();
    check_rival_name(setup, setup.baseline, ".baseline");
    add_other_checkout(setup, warn);
    choose_rivals(setup, warn);
    run_->set_checks(setup);
    Lineup lineup(std::move(setup), run_->backend, warn);
    run_->enter(phase::compiling);
    lineup.wait_for_compiler();
    run_->enter(phase::running);
    BufferedSink sink;
    BenchResult result = run_bench(lineup, run_->subject, *request_,
                                   [&](const events::Event& event) { sink.add(event); });
    sink.flush();
    report(std::move(result));
  }

  void report(BenchResult result) {
    for (events::Counterexample& failure : result.failures) {
      failure.arguments = run_->selection;
      failure.arguments.insert(failure.arguments.end(), {"--case", failure.implementation});
      send(failure);
    }
    send(result.bench);
    if (sweep_.axes().empty()) return;
    for (const events::Comparison& comparison : result.comparisons) {
      Series& series = series_[{sweep_.label(1), comparison.baseline, comparison.candidate}];
      series.scales.push_back(sweep_.axes().front().value());
      series.comparisons.push_back(comparison);
    }
  }

  void send_crossovers() const {
    for (const auto& [key, series] : series_) {
      if (series.scales.size() < 2) continue;
      events::Crossover found =
          measure::crossover_from_comparisons(series.scales, series.comparisons);
      found.subject = run_->subject;
      found.subject.shape = key.front();
      send(found);
    }
  }

  JobRun* run_;
  const events::Request* request_;
  Sweep sweep_;
  std::map<std::string, Sweep> earlier_points_;  // Those that this checkout has yet to match.
  std::map<std::array<std::string, 3>, Series> series_;  // By the other axes, and the pair.
};

}  // namespace

void run_bench_job(JobRun& run) { BenchJob(run).run(); }

}  // namespace iron::runner
