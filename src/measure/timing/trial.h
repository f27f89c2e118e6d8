// A spec at one size, as a contest.
#pragma once

#include <iron/measure/bench.h>

namespace iron::measure {

/// Holds the inputs and instances that a contest's callbacks work on
class Trial {
 public:
  /// The arguments must outlive this
  Trial(const detail::AnySpec& spec, const RunContext& context, std::uint64_t scale);

  /// Return a contest that refers to this, and so must not outlive it
  Contest contest();

  /// Return one for each implementation that has failed
  const std::vector<events::Counterexample>& counterexamples() const { return counterexamples_; }

 private:
  struct Participant {
    std::unique_ptr<detail::Instance> instance;
    std::any workspace;  // The first participant's is also the shared one.
    bool is_trusted = true;
    Status last_batch;
  };

  Contender contender(std::size_t index);
  Participant& holder_for(std::size_t index);
  std::any& workspace_of(std::size_t index);
  void load(std::uint64_t dataset);
  void prepare(std::size_t index, const SampleContext& context);
  std::optional<events::Validation> finish_batch(std::size_t index);
  std::vector<events::Validation> validate(std::size_t index, const SampleContext& context);
  std::vector<std::size_t> peers_of(std::size_t index) const;
  void keep_counterexample(std::size_t index, const events::Validation& failure);

  const detail::AnySpec* spec_;
  const RunContext* context_;
  std::uint64_t scale_;
  events::Subject subject_;
  std::uint64_t dataset_ = 0;
  std::any input_;
  std::vector<Participant> participants_;
  std::vector<events::Counterexample> counterexamples_;
};

}  // namespace iron::measure
