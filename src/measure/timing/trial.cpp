#include "measure/timing/trial.h"

#include <iron/measure/generator.h>
#include <iron/measure/shrink.h>

#include "measure/timing/oracles.h"
#include "support/errors.h"

namespace iron::measure {
namespace {

std::optional<events::Validation> first_failure(const std::vector<events::Validation>& judgements) {
  for (const events::Validation& judgement : judgements) {
    if (!judgement.passed) return judgement;
  }
  return std::nullopt;
}

}  // namespace

Trial::Trial(const detail::AnySpec& spec, const RunContext& context, std::uint64_t scale)
    : spec_(&spec),
      context_(&context),
      scale_(scale),
      subject_{spec.name, "", context.environment.device, std::to_string(scale)},
      participants_(spec.implementations.size()) {}

Contest Trial::contest() {
  Contest made{subject_,
               {},
               spec_->protocol,
               context_->seed,
               [this](std::uint64_t dataset) { load(dataset); },
               context_->clock};
  for (std::size_t i = 0; i < participants_.size(); ++i) made.contenders.push_back(contender(i));
  return made;
}

Contender Trial::contender(std::size_t index) {
  const detail::AnyImplementation& implementation = spec_->implementations[index];
  return {
      .name = implementation.name,
      .run =
          [this, index](std::uint64_t iterations) {
            Participant& participant = participants_[index];
            participant.last_batch = guarded([&] {
              return participant.instance->repeat(workspace_of(index), iterations, spec_->output);
            });
          },
      .synchronize = implementation.synchronize,
      .prepare = [this, index](const SampleContext& context) { prepare(index, context); },
      .reset = [this,
                index](const ResetContext& context) { spec_->reset(workspace_of(index), context); },
      .validate = [this, index](const SampleContext& context) { return validate(index, context); },
      .finish_batch = [this, index] { return finish_batch(index); }};
}

Trial::Participant& Trial::holder_for(std::size_t index) {
  return participants_[spec_->protocol.setup.workspace == WorkspaceScope::shared ? 0 : index];
}

std::any& Trial::workspace_of(std::size_t index) {
  return spec_->clone ? holder_for(index).workspace : input_;
}

void Trial::load(std::uint64_t dataset) {
  dataset_ = dataset;
  // A generator may look its input up by the index, so the one past the last has only a new seed.
  const bool is_extra = dataset == spec_->protocol.design.datasets;
  const std::uint64_t seed = is_extra ? derive_seed(context_->seed, "fresh", 0) : context_->seed;
  input_ = spec_->generate(
      generation_context(seed, context_->suite, spec_->name, {scale_, is_extra ? 0 : dataset}));
  // A setup may not come for each of them: it can be shared, or serve the whole run.
  for (std::size_t i = 0; i < participants_.size(); ++i) {
    Participant& participant = participants_[i];
    if (!participant.instance) participant.instance = spec_->implementations[i].instantiate();
    if (spec_->clone && &holder_for(i) == &participant)
      participant.workspace = spec_->clone(input_);
  }
}

void Trial::prepare(std::size_t index, const SampleContext& context) {
  if (spec_->clone) workspace_of(index) = spec_->clone(input_);
  spec_->prepare(workspace_of(index), context);
  for (std::size_t i = 0; i < participants_.size(); ++i) {
    if (&holder_for(i) == &holder_for(index))
      participants_[i].instance = spec_->implementations[i].instantiate();
  }
}

std::optional<events::Validation> Trial::finish_batch(std::size_t index) {
  Participant& participant = participants_[index];
  if (spec_->output.finish) spec_->output.finish(spec_->implementations[index].name);
  participant.instance->end_batch();
  if (participant.last_batch.has_result()) return std::nullopt;
  participant.is_trusted = false;
  events::Validation failure = validation_of(participant.last_batch);
  if (!failure.passed) keep_counterexample(index, failure);
  return failure;
}

std::vector<std::size_t> Trial::peers_of(std::size_t index) const {
  std::vector<std::size_t> peers;
  for (std::size_t i = 0; i < index; ++i) {
    if (participants_[i].is_trusted) peers.push_back(i);
  }
  return peers;
}

std::vector<events::Validation> Trial::validate(std::size_t index, const SampleContext& context) {
  Oracles oracles(*spec_, input_, context);
  if (const auto status = oracles.reference_failure()) {
    throw usage_error("the reference of '{}' has no result at size {}: {} ({})", spec_->name,
                      scale_, to_string(status->outcome), status->message);
  }
  std::vector<events::Validation> judgements = oracles.judge(index, peers_of(index));
  if (const auto failure = first_failure(judgements)) {
    participants_[index].is_trusted = false;
    keep_counterexample(index, *failure);
  }
  return judgements;
}

void Trial::keep_counterexample(std::size_t index, const events::Validation& failure) {
  const detail::AnyImplementation& implementation = spec_->implementations[index];
  const SampleContext context{.implementation = implementation.name,
                              .dataset = dataset_,
                              .phase = {},
                              .seed = context_->seed};
  events::Validation smallest = failure;
  const auto fails_alike = [&](std::any input) -> std::optional<Outcome> {
    Oracles oracles(*spec_, input, context);
    if (oracles.reference_failure()) return std::nullopt;  // It is no fair input.
    const auto found = first_failure(oracles.judge(index, peers_of(index)));
    if (!found || found->outcome != failure.outcome || found->oracle != failure.oracle)
      return std::nullopt;
    smallest = *found;
    return found->outcome;
  };
  const Shrinker<std::any> shrinker{spec_->simplify, [&](const std::any& input) {
                                      return abridged(spec_->describe_input(input));
                                    }};
  const Shrunk<std::any> shrunk =
      spec_->simplify ? shrinker.shrink(input_, fails_alike) : Shrunk<std::any>{input_, {}};

  const std::string minimal = spec_->describe_input(shrunk.input);
  const WorkerSpec replay =
      implementation.command ? implementation.command(shrunk.input) : context_->replay;
  counterexamples_.push_back({.subject = subject_,
                              .implementation = implementation.name,
                              .outcome = smallest.outcome,
                              .message = smallest.message,
                              .seed = context_->seed,
                              .fingerprint = stable_fingerprint(spec_->describe_input(input_)),
                              .minimal_fingerprint = stable_fingerprint(minimal),
                              .minimal_input = shrunk.path.empty() ? abridged(minimal) : minimal,
                              .shrink_path = shrunk.path,
                              .expected = smallest.expected,
                              .actual = smallest.actual,
                              .command = replay.command,
                              .arguments = replay.arguments,
                              .directory = replay.directory,
                              .timeout_seconds = replay.timeout_seconds});
  if (context_->sink) context_->sink(counterexamples_.back());
}

}  // namespace iron::measure
