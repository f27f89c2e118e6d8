#include "compiler/trace/host_state.h"

#include <algorithm>
#include <optional>

#include "compiler/trace/tracer.h"
#include "support/errors.h"

namespace iron::dsl {
namespace {

// A change may show only after some rounds, as in `x[k++ / 4]`. This many steps take about 2 ms.
constexpr std::size_t repeated_steps = 1 << 14;
constexpr std::size_t max_rounds = 130;

class HostStateCheck {
 public:
  HostStateCheck(const Kernel& kernel, const Constants& constants, const Transcript& transcript)
      : kernel_(&kernel), constants_(&constants), transcript_(&transcript) {}

  void repeat_loops() const {
    std::size_t steps = 0;
    for (const Transcript::Body& body : bodies())
      steps += body.is_loop ? body.end_step - body.first_step + 1 : 0;
    if (steps == 0) return;
    const std::size_t rounds = std::clamp<std::size_t>(repeated_steps / steps, 2, max_rounds);
    const auto stray = run([&](std::size_t body) { return bodies()[body].is_loop ? rounds : 1; });
    if (!stray) return;
    if (stray->loop != nullptr) throw changed_by(*stray->loop, *stray, "in a later round");
    for (std::size_t loop = 0; loop < bodies().size(); ++loop) {
      const auto alone = [&](std::size_t body) { return body == loop ? rounds : 1; };
      if (bodies()[loop].is_loop && run(alone))
        throw changed_by(bodies()[loop], *stray, "after it");
    }
    throw changed_by(*std::ranges::find_if(bodies(), &Transcript::Body::is_loop), *stray,
                     "after it");
  }

  // Any two bodies of one depth differ in some bit of their numbers. So in one of these runs the
  // first is left out while the second, and all that is round or inside that, runs.
  void skip_bodies() const {
    std::vector<std::vector<std::size_t>> by_depth;
    for (std::size_t body = 0; body < bodies().size(); ++body) {
      by_depth.resize(std::max(by_depth.size(), bodies()[body].depth + 1));
      by_depth[bodies()[body].depth].push_back(body);
    }
    for (const std::vector<std::size_t>& peers : by_depth) {
      // Several may make the same change.
      if (const auto stray = run_without(peers)) blame_one_of(peers, *stray);
      for (std::size_t bit = 1; bit < peers.size(); bit *= 2) {
        for (const bool is_set : {false, true}) {
          std::vector<std::size_t> skipped;
          for (std::size_t k = 0; k < peers.size(); ++k) {
            if (((k & bit) != 0) == is_set) skipped.push_back(peers[k]);
          }
          if (const auto stray = run_without(skipped)) blame_one_of(skipped, *stray);
        }
      }
    }
  }

 private:
  struct Stray {
    SourceLine line;
    const Transcript::Body* loop;
  };

  const std::vector<Transcript::Body>& bodies() const { return transcript_->bodies; }

  std::optional<Stray> run(Transcriber::Rounds rounds) const {
    Tracer tracer(*kernel_, *constants_, Transcriber(*transcript_, std::move(rounds)));
    try {
      detail::Access::instance(*kernel_).trace();
      Tracer::at({}).transcriber().finish();
      return std::nullopt;
    } catch (...) {  // The original threw nothing, so whatever this is, it is a difference.
      return Stray{tracer.line(), tracer.transcriber().repeating()};
    }
  }

  std::optional<Stray> run_without(std::span<const std::size_t> skipped) const {
    return run(
        [&](std::size_t body) { return std::ranges::binary_search(skipped, body) ? 0U : 1U; });
  }

  // Finds the body to blame: leaving out those before it changes nothing.
  [[noreturn]] void blame_one_of(std::span<const std::size_t> skipped, const Stray& stray) const {
    if (const auto again = run_without({})) {
      throw error_at(
          again->line,
          "this asks for other operations each time that {} is traced: it must not depend on a static or global variable that the kernel changes",
          kernel_->name());
    }
    const auto culprit = std::ranges::partition_point(skipped, [&](const std::size_t& last) {
      return !run_without({skipped.data(), &last + 1});
    });
    throw changed_by(bodies()[culprit == skipped.end() ? skipped.back() : *culprit], stray,
                     "after it");
  }

  static Error changed_by(const Transcript::Body& body, const Stray& stray, std::string_view when) {
    return error_at(
        body.line,
        "this traced {} changes an ordinary C++ variable, which {} depends on {}. That change happens once, while tracing, whatever the device does: make the variable a Value",
        body.is_loop ? "loop" : "branch", to_string(stray.line), when);
  }

  const Kernel* kernel_;
  const Constants* constants_;
  const Transcript* transcript_;
};

}  // namespace

void check_host_state(const Kernel& kernel, const Constants& constants,
                      const Transcript& transcript) {
  const HostStateCheck check(kernel, constants, transcript);
  check.skip_bodies();
  check.repeat_loops();
}

}  // namespace iron::dsl
