#pragma once

#include <iron/registry.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace iron::runner {

/// Goes through every combination of a bench's axes, which it learns as the setup asks for them
class Sweep {
 public:
  struct Axis {
    std::string name;
    std::vector<std::size_t> values;  ///< In rising order
    std::size_t position = 0;

    std::size_t value() const { return values[position]; }
  };

  /// Take each `--axis`, or throw an `Error` if one is malformed
  explicit Sweep(const std::vector<std::string>& given);

  /// Call a bench's setup function at the current point
  BenchSetup set_up(const KernelBench& bench, DType dtype);

  /// Answer the setup's call of `axis`
  std::size_t value_of(std::string_view name, std::vector<std::size_t> values);

  /// Move to the next point, or return false after the last
  bool advance();

  const std::vector<Axis>& axes() const { return axes_; }

  /// Return the names that `--axis` gave
  std::vector<std::string> overridden() const;

  /// Return "n=1024,tile=32", starting from one of the axes
  std::string label(std::size_t first = 0) const;

  /// Return the command-line arguments that select only this point
  std::vector<std::string> selection() const;

 private:
  std::map<std::string, std::vector<std::size_t>, std::less<>> overrides_;
  std::vector<Axis> axes_;
};

}  // namespace iron::runner
