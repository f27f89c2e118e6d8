// A typed description of an experiment, and running it.
#pragma once

#include <iron/measure/crossover.h>
#include <iron/measure/implementation.h>

namespace iron::measure {

/// How a generated input becomes the one that implementations work on. By default, it is copied.
template <class Input>
struct Fixture {
  /// If this is empty, implementations get the generated input itself
  std::function<Input(const Input&)> clone = [](const Input& input) { return input; };
  std::function<void(Input&, const SampleContext&)> prepare = {};  ///< After each `clone`
  std::function<void(Input&, const ResetContext&)> reset = {};     ///< Once for each `prepare`

  /// Make the fixture of an input that no implementation changes
  static Fixture immutable() { return {nullptr}; }
};

/// What becomes of the outputs of a batch
template <class Output>
struct OutputSink {
  std::function<void(const Output&)> fold = {};                      ///< Each one. This is timed.
  std::function<void(std::string_view implementation)> finish = {};  ///< After it. This is not.

  /// Make the default, which only keeps the last output alive until the batch has been timed
  static OutputSink keep_last() { return {}; }
};

/// What a run needs besides its plan
struct RunContext {
  std::uint64_t seed = 0;
  std::string suite = {};
  ObservationSink sink = {};
  events::Environment environment = environment_snapshot();

  /// The command that repeats this run, for the counterexamples of implementations that have none
  WorkerSpec replay = {};

  Clock clock = steady_clock();
};

/// Everything that a run found
struct IRON_API RunResult {
  std::vector<Standings> scales;              ///< For each size, in order
  std::vector<events::Crossover> crossovers;  ///< For each candidate, if there are several sizes
  std::vector<events::Counterexample> counterexamples;

  /// Whether any implementation was wrong at any size
  bool has_failures() const;
};

/// A spec that has been checked. Running it changes nothing in it.
class IRON_API ValidatedBenchPlan {
 public:
  /// Throws an `Error` that says what the spec lacks, or has twice
  explicit ValidatedBenchPlan(detail::AnySpec spec);

  /// Measure each size, and emit a whole stream from `start` to `done`
  RunResult run(const RunContext& context = {}) const;

 private:
  detail::AnySpec spec_;
};

/// Builds an experiment
///
/// ```cpp
/// const auto digit = [](const measure::GenerationContext& c) { return int(c.random(0) % 10); };
/// measure::BenchSpec<int, int>("twice", digit)
///     .add("sum", [](int x) { return x + x; })
///     .add("shift", [](int x) { return x << 1; })
///     .relation()
///     .compile()
///     .run();
/// ```
template <class Input, class Output>
class BenchSpec {
 public:
  using Candidate = Implementation<Input, Output>;

  /// `generate` makes each input, and should depend on its context alone
  BenchSpec(std::string name, std::function<Input(const GenerationContext&)> generate) {
    spec_.name = std::move(name);
    spec_.generate = std::move(generate);
    fixture({});
    describe(detail::default_text<Input>);
  }

  /// Add an implementation. The first is the baseline.
  BenchSpec& add(const Candidate& implementation) {
    spec_.implementations.push_back(iron::detail::Access::data(implementation));
    return *this;
  }

  /// Add a stateless one
  template <class Callable>
  BenchSpec& add(std::string name, Callable callable) {
    return add(Candidate::stateless(std::move(name), std::move(callable)));
  }

  /// Sweep these sizes, in place of the single size 1
  BenchSpec& scales(ScaleDomain sizes) {
    spec_.scales = std::move(sizes);
    return *this;
  }

  /// Replace the default policies
  BenchSpec& protocol(const Protocol& policies) {
    spec_.protocol = policies;
    return *this;
  }

  /// Say how inputs are cloned, prepared and reset
  BenchSpec& fixture(const Fixture<Input>& given) {
    spec_.clone = nullptr;
    if (given.clone)
      spec_.clone = [clone = given.clone](const std::any& any) { return clone(as<Input>(any)); };
    spec_.prepare = on_input(given.prepare);
    spec_.reset = on_input(given.reset);
    return *this;
  }

  /// Say what becomes of timed outputs
  BenchSpec& output(const OutputSink<Output>& sink) {
    spec_.output = {nullptr, sink.finish};
    if (sink.fold)
      spec_.output.fold = [fold = sink.fold](const void* one) {
        fold(*static_cast<const Output*>(one));
      };
    return *this;
  }

  /// Require each result to match this one's, by `matches(expected, actual)`. It is never timed.
  template <class Matches = std::equal_to<>>
  BenchSpec& reference(const Candidate& oracle, Matches matches = {}) {
    spec_.reference = iron::detail::Access::data(oracle);
    spec_.matches = [matches](const std::any& a, const std::any& b) {
      return matches(as<Output>(a), as<Output>(b));
    };
    return *this;
  }

  /// Require `holds(input, a, b)` of each pair's results. Of a pair that fails, the later is wrong.
  BenchSpec& relation(std::function<bool(const Input&, const Output&, const Output&)> holds) {
    spec_.relation = [holds = std::move(holds)](const std::any& input, const std::any& a,
                                                const std::any& b) {
      return holds(as<Input>(input), as<Output>(a), as<Output>(b));
    };
    return *this;
  }

  /// Require each pair's results to be equal
  BenchSpec& relation() {
    return relation([](const Input&, const Output& a, const Output& b) { return a == b; });
  }

  /// Validate this many calls in a row, so that a context that goes wrong is seen
  BenchSpec& steps(std::uint64_t count) {
    spec_.steps = count;
    return *this;
  }

  /// Shrink a failing input through the simpler ones that `candidates` returns, the boldest first
  BenchSpec& shrinker(std::function<std::vector<Input>(const Input&)> candidates) {
    spec_.simplify = [candidates = std::move(candidates)](const std::any& input) {
      std::vector<std::any> erased;
      for (Input& candidate : candidates(as<Input>(input)))
        erased.emplace_back(std::move(candidate));
      return erased;
    };
    return *this;
  }

  /// Give the text of records and fingerprints. Numbers, strings and ranges of them have their own.
  BenchSpec& describe(
      std::function<std::string(const Input&)> input,
      std::function<std::string(const Output&)> result = detail::default_text<Output>) {
    spec_.describe_input = [input = std::move(input)](const std::any& any) {
      return input(as<Input>(any));
    };
    spec_.describe_output = [result = std::move(result)](const std::any& any) {
      return result(as<Output>(any));
    };
    return *this;
  }

  /// Throws an `Error` if the spec cannot be run
  ValidatedBenchPlan compile() const { return ValidatedBenchPlan(spec_); }

 private:
  template <class Type>
  static const Type& as(const std::any& any) {
    return std::any_cast<const Type&>(any);
  }

  static auto on_input(const std::function<void(Input&, const SampleContext&)>& step) {
    return [step](std::any& input, const SampleContext& context) {
      if (step) step(std::any_cast<Input&>(input), context);
    };
  }

  detail::AnySpec spec_;
};

}  // namespace iron::measure
