#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/output/test_grid.h"
#include "cli/output/tuning_text.h"
#include "cli/terminal.h"
#include "measure/records/records.h"
#include "requests/request.h"

namespace iron::cli {

/// Shows a runner's records to a person, as they arrive
class Renderer {
 public:
  Renderer(const requests::Request& request, bool verbose, Terminal& terminal)
      : request_(&request), verbose_(verbose), terminal_(&terminal) {}

  void show(const events::Record& record);

 private:
  template <class Unshown>
  void show_one(const Unshown& /*record*/) {}
  void show_one(const events::Start& start);
  void show_one(const events::Device& device);
  void show_one(const events::Roofline& roofline);
  void show_one(const events::Progress& progress);
  void show_one(const events::Test& test);
  void show_one(const events::Bench& bench);
  void show_one(const events::Comparison& comparison);
  void show_one(const events::Crossover& crossover);
  void show_one(const events::Candidate& candidate);
  void show_one(const events::Tuned& tuned);
  void show_one(const events::Choice& choice);
  void show_one(const events::Counterexample& example);
  void show_one(const events::Skipped& skipped);
  void show_one(const events::Finding& found);
  void show_one(const events::File& file);
  void show_one(const events::Failure& failure);
  void show_one(const events::Warning& warning);
  void show_one(const events::Listed& listed);
  void show_one(const events::Kernel& kernel);
  void show_one(const events::Artifact& artifact);
  void show_one(const events::Inspection& inspection);
  void show_one(const events::Done& done);

  template <class Command>
  bool is() const {
    return std::holds_alternative<Command>(*request_);
  }
  bool only_lists() const;
  bool has_grid() const;
  bool is_left_to_grid() const { return has_grid() && !verbose_; }
  std::string label(const events::Subject& subject) const;
  void show_failed(const events::Subject& subject, const std::string& message);
  void show_details(const std::string& text);
  void show_bench_heading();
  void show_launch(const events::Test& result);

  const requests::Request* request_;
  bool verbose_;
  Terminal* terminal_;
  std::size_t name_width_ = 24;
  std::uint64_t total_ = 0;
  std::uint64_t shown_ = 0;
  std::uint64_t skipped_ = 0;
  bool needs_bench_heading_ = true;
  std::optional<events::Roofline> roofline_;
  std::optional<events::Subject> just_failed_;

  TestGrid grid_;

  TuningTally tuning_;
  std::optional<events::Subject> being_tuned_;
  std::string tuning_file_;

  // These are for the result that is to come.
  std::string choices_;
  std::string findings_;
  std::string replays_;
  std::vector<events::Comparison> comparisons_;

  std::set<std::string> warnings_;
  std::vector<events::Kernel> kernels_;
  std::vector<events::Inspection> inspections_;
};

}  // namespace iron::cli
