// The things that a bench compares.
#pragma once

#include <iron/detail/access.h>
#include <iron/detail/measure.h>

namespace iron::measure {
namespace detail {

template <class Output>
AnyExecution erase(Execution<Output> execution) {
  AnyExecution erased{std::move(execution.status)};
  if (execution.value) erased.value.emplace(std::move(*execution.value));
  return erased;
}

/// The loop of a batch is compiled with its callable, so that an iteration costs no indirect call
template <class Input, class Output, class Callable>
class CallableInstance final : public Instance {
 public:
  explicit CallableInstance(Callable callable) : callable_(std::move(callable)) {}

  AnyExecution execute(std::any& erased) override {
    auto& input = std::any_cast<Input&>(erased);
    if constexpr (works_in_place) {
      callable_(input);
      return AnyExecution::of(erased);
    } else if constexpr (has_status) {
      return detail::erase(callable_(input));
    } else {
      return AnyExecution::of(Output(callable_(input)));
    }
  }

  Status repeat(std::any& erased, std::uint64_t iterations, const AnyOutputSink& sink) override {
    auto& input = std::any_cast<Input&>(erased);
    const auto consume = [&](const Output& output) {
      keep(output);
      if (sink.fold) sink.fold(std::addressof(output));
    };
    for (std::uint64_t i = 0; i < iterations; ++i) {
      if constexpr (works_in_place) {
        callable_(input);
        consume(input);
      } else if constexpr (has_status) {
        const Execution<Output>& last = last_.emplace(callable_(input));
        if (last.value) consume(*last.value);
        if (!last.status.has_result() && last.status.outcome != Outcome::expected_difference)
          return last.status;
      } else {
        consume(last_.emplace(callable_(input)));
      }
    }
    return {};
  }

  void end_batch() override { last_.reset(); }

 private:
  using Result = std::invoke_result_t<Callable&, Input&>;
  static constexpr bool works_in_place = std::is_void_v<Result>;
  static constexpr bool has_status = std::is_same_v<Result, Execution<Output>>;
  static_assert(!works_in_place || std::is_same_v<Input, Output>,
                "a callable that returns nothing works in place, so Output has to be Input");

  Callable callable_;
  std::optional<std::conditional_t<has_status, Execution<Output>, Output>> last_;
};

}  // namespace detail

/// One way to compute an `Output` from an `Input`. Both have to be copyable.
///
/// ```cpp
/// using Numbers = std::vector<int>;
/// const auto sorting = measure::Implementation<Numbers, Numbers>::stateless(
///     "std::sort", [](Numbers& numbers) { std::sort(numbers.begin(), numbers.end()); });
/// ```
template <class Input, class Output>
class Implementation {
 public:
  /// Wrap a callable that takes an `Input&`, and returns an `Output` or an `Execution<Output>`. If
  /// it returns nothing, its result is what it leaves in the input. To throw is to be `trapped`.
  template <class Callable>
  static Implementation stateless(std::string name, Callable callable) {
    // Validation has to meet the very object that was timed, in case it keeps state after all.
    return copied_for_each_setup(std::move(name),
                                 [shared = std::make_shared<Callable>(std::move(callable))](
                                     Input& input) -> decltype(auto) { return (*shared)(input); });
  }

  /// Wrap a callable that takes a `Context` and an `Input&`, and returns an `OperationResult`. Each
  /// setup and each validation starts again from `initial`.
  template <class Context, class Step>
  static Implementation in_process(std::string name, Context initial, Step step) {
    return copied_for_each_setup(std::move(name), [context = std::move(initial),
                                                   step = std::move(step)](Input& input) mutable {
      auto stepped = step(std::move(context), input);
      context = std::move(stepped.next);
      return std::move(stepped.result);
    });
  }

  /// Run the command that `command` makes of an input, timing it from start to exit
  ///
  /// `parse` takes its standard output, and returns a `std::optional<Output>` that is empty for a
  /// `parse_failure`, or an `Execution<Output>`.
  template <class Parse>
  static Implementation worker(std::string name, std::function<WorkerSpec(const Input&)> command,
                               Parse parse) {
    return Implementation(detail::worker_implementation(
        std::move(name),
        [command = std::move(command)](const std::any& input) {
          return command(std::any_cast<const Input&>(input));
        },
        [parse = std::move(parse)](const std::string& text) {
          if constexpr (std::is_same_v<decltype(parse(text)), Execution<Output>>) {
            return detail::erase(parse(text));
          } else {
            return detail::erase(Execution<Output>{{}, parse(text)});
          }
        },
        [](const std::any& output) -> const void* { return std::any_cast<Output>(&output); }));
  }

  /// Name what waits for an asynchronous device. It is called at both ends of each batch.
  Implementation& synchronize(std::function<void()> wait) {
    erased_.synchronize = std::move(wait);
    return *this;
  }

 private:
  friend struct iron::detail::Access;
  explicit Implementation(detail::AnyImplementation erased) : erased_(std::move(erased)) {}

  template <class Callable>
  static Implementation copied_for_each_setup(std::string name, Callable callable) {
    return Implementation(
        {std::move(name), [callable = std::move(callable)] {
           return std::make_unique<detail::CallableInstance<Input, Output, Callable>>(callable);
         }});
  }

  const detail::AnyImplementation& data() const { return erased_; }

  detail::AnyImplementation erased_;
};

}  // namespace iron::measure
