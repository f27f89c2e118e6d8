#include "measure/timing/oracles.h"

#include <algorithm>
#include <set>

#include "support/errors.h"

namespace iron::measure {
namespace {

using detail::AnyExecution;

bool is_excused(const Status& status) { return status.outcome == Outcome::expected_difference; }

std::set<std::string> flags_of(const AnyExecution& execution) {
  return {execution.status.flags.begin(), execution.status.flags.end()};
}

}  // namespace

std::string detail::shortest_text(double value) { return formatted("{}", value); }

std::string abridged(std::string text) {
  constexpr std::size_t limit = 1000;
  if (text.size() <= limit) return text;
  return formatted("{}... ({} bytes)", text.substr(0, limit), text.size());
}

Status guarded(const std::function<Status()>& call) {
  try {
    return call();
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::system) throw;
    return {error.kind() == Error::Kind::timeout ? Outcome::timeout : Outcome::trapped,
            error.what()};
  } catch (const std::exception& error) {
    return {Outcome::trapped, error.what()};
  }
}

events::Validation validation_of(const Status& status) {
  events::Validation validation;
  validation.oracle = "execution";
  validation.outcome = status.outcome;
  validation.flags = status.flags;
  validation.passed =
      status.has_result() || is_excused(status) || status.outcome == Outcome::unsupported;
  validation.message = status.message;
  validation.exit_code = status.exit_code;
  validation.standard_output = abridged(status.standard_output);
  validation.standard_error = abridged(status.standard_error);
  return validation;
}

Oracles::Oracles(const detail::AnySpec& spec, std::any& input, const SampleContext& context)
    : spec_(&spec), input_(&input), context_(&context) {}

Oracles::Sequence Oracles::execute(const detail::AnyImplementation& implementation) const {
  SampleContext context = *context_;
  context.implementation = implementation.name;
  std::any copy = spec_->clone ? spec_->clone(*input_) : std::any();
  std::any& input = spec_->clone ? copy : *input_;
  spec_->prepare(input, context);

  const auto instance = implementation.instantiate();
  Sequence sequence;
  while (sequence.size() < spec_->steps) {
    AnyExecution& step = sequence.emplace_back();
    step.status = guarded([&] {
      step = instance->execute(input);
      if (implementation.synchronize) implementation.synchronize();
      return step.status;
    });
    if (step.status.has_result() && !step.value)
      throw usage_error("'{}' reported the outcome {} with no result", implementation.name,
                        to_string(step.status.outcome));
    if (!step.status.has_result() && !is_excused(step.status)) break;
  }
  spec_->reset(input, context);
  return sequence;
}

const Oracles::Sequence& Oracles::expected() {
  if (expected_.empty() && spec_->reference) expected_ = execute(*spec_->reference);
  return expected_;
}

std::optional<Status> Oracles::reference_failure() {
  for (const AnyExecution& step : expected()) {
    if (!step.status.has_result()) return step.status;
  }
  return std::nullopt;
}

events::Validation Oracles::compare(
    const Sequence& wanted, const Sequence& actual, const std::string& other,
    const std::function<bool(const AnyExecution&, const AnyExecution&)>& agree) const {
  const auto text = [&](const AnyExecution& step) {
    const std::string value = step.value ? abridged(spec_->describe_output(*step.value)) : "";
    return step.status.flags.empty() ? value
                                     : formatted("{} with {}", value, join(step.status.flags));
  };
  for (std::size_t i = 0; i < std::min(wanted.size(), actual.size()); ++i) {
    if (!wanted[i].status.has_result() || !actual[i].status.has_result() ||
        agree(wanted[i], actual[i]))
      continue;
    events::Validation mismatch = validation_of(actual[i].status);
    mismatch.passed = false;
    mismatch.message = formatted("its result disagrees with {}", other);
    if (spec_->steps > 1) mismatch.message += formatted(" at step {}", i + 1);
    mismatch.expected = text(wanted[i]);
    mismatch.actual = text(actual[i]);
    return mismatch;
  }
  const auto unusual = std::ranges::find_if(
      actual, [](const AnyExecution& step) { return step.status.outcome != Outcome::value; });
  return validation_of(unusual == actual.end() ? actual.back().status : unusual->status);
}

std::vector<events::Validation> Oracles::judge(std::size_t implementation,
                                               const std::vector<std::size_t>& peers) {
  const Sequence actual = execute(spec_->implementations[implementation]);
  const Status& last = actual.back().status;
  if (!last.has_result() && !is_excused(last)) return {validation_of(last)};

  std::vector<events::Validation> judgements;
  if (spec_->reference) {
    judgements.push_back(compare(
        expected(), actual, "the reference", [&](const AnyExecution& a, const AnyExecution& b) {
          return a.value && b.value && spec_->matches(*a.value, *b.value) &&
                 flags_of(a) == flags_of(b);
        }));
    judgements.back().oracle = "reference";
  }
  for (const std::size_t peer : peers) {
    if (!spec_->relation) break;
    const detail::AnyImplementation& other = spec_->implementations[peer];
    judgements.push_back(compare(
        execute(other), actual, other.name, [&](const AnyExecution& a, const AnyExecution& b) {
          return a.value && b.value && spec_->relation(*input_, *a.value, *b.value);
        }));
    judgements.back().oracle = "relational";
    judgements.back().against = other.name;
  }
  if (judgements.empty()) judgements.push_back(validation_of(last));
  return judgements;
}

}  // namespace iron::measure
