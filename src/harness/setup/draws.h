// The cases of a property test: drawing one, writing it down, and finding simpler ones.
#pragma once

#include <iron/registry.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace iron::runner {

/// All that decides a case. What is not listed is drawn from "seed".
///
/// A size is under its name. A buffer B has "B.skip" values dropped from its front, keeps only the
/// drawn values from "B.from" up to "B.to", and has them rounded to "B.digits" decimals.
using Choices = std::map<std::string, std::uint64_t, std::less<>>;

/// Return "n=33 seed=7"
std::string to_text(const Choices& choices);

/// Read that text, or throw an `Error`
Choices parse_choices(std::string_view text);

/// One case, and what a test's setup has drawn from it
class Draws {
 public:
  explicit Draws(Choices choices) : choices_(std::move(choices)) {}

  /// Return a test's case of this number. The first has the least sizes, and the second the most.
  static Draws numbered(std::uint64_t seed, std::string_view test, std::uint64_t number);

  /// Call a test's setup function for this case
  TestSetup set_up(const KernelTest& test, DType dtype);

  // These answer the setup's calls.
  std::size_t size(std::string_view name, std::size_t least, std::size_t most);
  TestBuffer buffer(const std::string& name, std::size_t length, DType dtype, double low,
                    double high);

  bool drew_anything() const { return !sizes_.empty() || !buffers_.empty(); }

  /// Throws an `Error` if a choice is for nothing that was drawn
  void check_all_used() const;

  /// Return the choices, with every size that was drawn
  const Choices& choices() const { return choices_; }

  /// Return cases that are a little simpler, the boldest first
  std::vector<Choices> simpler() const;

  /// Return the sizes, and how many of each buffer's values are left, for a step of a shrink path
  std::string outline() const;

  /// Return the sizes and the values, as far as a line can show them
  std::string describe() const;

  /// Return a token that changes with any size or value
  std::string fingerprint() const;

 private:
  struct Size {
    std::string name;
    std::size_t least;
    std::size_t value;
  };

  struct Values {
    std::string name;
    std::size_t length;
    std::size_t from;  // These two count the skipped values too.
    std::size_t to;
    bool is_float;
    std::string text;
    std::string digest;
  };

  std::uint64_t choice(const std::string& key, std::uint64_t otherwise) const;
  std::uint64_t seed_of(std::string_view name) const;
  void add_smaller(const Size& size, std::vector<Choices>& found) const;
  void add_plainer(const Values& values, std::vector<Choices>& found) const;

  Choices choices_;
  std::vector<Size> sizes_;
  std::vector<Values> buffers_;
};

}  // namespace iron::runner
