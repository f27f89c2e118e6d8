// Comparing two runs of a kernel's body, op by op.
#pragma once

#include <functional>
#include <vector>

#include "compiler/ir/function.h"

namespace iron::dsl {

/// What one run of a kernel's body asked for, in a form that does not depend on value numbers
struct Transcript {
  /// The author's code for an arm of a branch, or for a round of a loop
  struct Body {
    SourceLine line;
    bool is_loop;
    std::size_t depth;
    std::size_t first_step;
    std::size_t end_step = 0;
    std::size_t next_body = 0;  ///< The first that is not this one, or inside it
  };

  std::vector<std::uint64_t> steps;  ///< A hash of each op
  std::vector<Body> bodies;
};

/// What a `Transcriber` throws, through the author's code, when a run strays from the original
struct Strayed {};

/// Writes the transcript of a run, or holds a run to an earlier one's
class Transcriber {
 public:
  /// Gives the number of times to run a body of the original: 0, 1, or for a loop more
  using Rounds = std::function<std::size_t(std::size_t body)>;

  Transcriber() = default;
  Transcriber(const Transcript& original, Rounds rounds)
      : original_(&original), rounds_(std::move(rounds)) {}

  bool is_comparing() const { return original_ != nullptr; }

  void note(const ir::Function& function, const ir::Op& op);
  void name(const ir::Values& values);

  /// These two return whether the body is to run, and to run again
  bool enter_body(SourceLine line, bool is_loop);
  bool repeat_body();
  void finish() const;

  Transcript take() { return std::move(written_); }

  /// The loop that is past its first round, or null
  const Transcript::Body* repeating() const;

 private:
  struct OpenBody {
    std::size_t body;
    std::size_t rounds;
    std::size_t round = 0;
  };

  const Transcript* original_ = nullptr;
  Rounds rounds_;
  Transcript written_;
  std::vector<OpenBody> open_;
  std::vector<std::uint64_t> names_;  // For each value, from the step that made it.
  std::size_t step_ = 0;
  std::size_t next_body_ = 0;
};

}  // namespace iron::dsl
