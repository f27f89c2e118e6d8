#include "harness/job/verdict.h"

#include <algorithm>

#include "harness/job/output.h"
#include "support/numbers.h"
#include "support/text.h"

namespace iron::runner {
namespace {

bool is_poison(std::uint64_t got, std::uint64_t want, DType dtype) {
  measure::poison(std::as_writable_bytes(std::span(&want, 1)).first(size_of(dtype)), dtype);
  return dtype != boolean && got == (want & all_ones(dtype));
}

}  // namespace

Checks checks_of(std::uint64_t seed, const std::vector<std::string>& allowed,
                 const Path& baseline) {
  Checks checks = Checks().seed(seed);
  for (const std::string& kind : allowed) checks = checks.allow(parse_finding_kind(kind));
  return baseline.empty() ? checks : checks.baseline(baseline);
}

events::Outcome outcome_of(const Error& error) {
  return error.kind() == Error::Kind::timeout ? events::Outcome::timeout : events::Outcome::trapped;
}

void Verdict::take_findings(device::Backend& backend) {
  const std::vector<Finding> taken = backend.take_findings();
  findings_.insert(findings_.end(), taken.begin(), taken.end());
  if (!taken.empty()) add_problem(formatted("{}: {}", counted(taken.size(), "finding"), kind()));
}

void Verdict::send_findings() const {
  for (const Finding& finding : findings_) send(events::Finding{subject_, finding});
}

std::string Verdict::kind() const {
  std::vector<std::string> kinds;
  for (const Finding& finding : findings_) {
    const std::string kind(to_string(finding.kind));
    if (std::ranges::find(kinds, kind) == kinds.end()) kinds.push_back(kind);
  }
  return kinds.empty() ? "wrong values" : join(kinds);
}

events::Counterexample Verdict::counterexample() const {
  events::Counterexample example;
  example.subject = subject_;
  example.implementation = events::own_implementation;
  example.message = message();
  example.expected = expected_;
  example.actual = actual_;
  return example;
}

void Verdict::compare(std::string_view name, std::span<const std::byte> got,
                      std::span<const std::byte> want, DType dtype,
                      const measure::Tolerance& tolerance) {
  const measure::Comparison found = measure::compare(got, want, dtype, tolerance);
  max_error_ = std::max(max_error_.value_or(0), found.max_error);
  if (found.differing == 0) return;
  const std::uint64_t wrong = read_element(got, dtype, found.worst);
  const std::uint64_t right = read_element(want, dtype, found.worst);
  expected_ = formatted("{}[{}] = {}", name, found.worst, number_text(dtype, right));
  actual_ = formatted("{}[{}] = {}", name, found.worst, number_text(dtype, wrong));
  add_problem(formatted(
      "{} of {} elements differ; the worst is {}[{}]: got {}{}, want {}", found.differing,
      elements_in(want.size(), dtype), name, found.worst, number_text(dtype, wrong),
      is_poison(wrong, right, dtype) ? " (perhaps never written)" : "", number_text(dtype, right)));
}

std::string Verdict::explanation() const {
  return findings_.empty() ? message() : message() + '\n' + to_string(findings_.front());
}

std::string Verdict::message() const { return join(problems_, "\n"); }

}  // namespace iron::runner
