// Reads that gave an undefined value, held until the value matters.
#pragma once

#include "runtime/sim/reporter.h"

namespace iron::device::sim {

/// Correct kernels read unwritten memory and inactive lanes, and then discard what they get. So
/// such a read only gets an origin, which compiled code carries along with the value.
class UndefinedValues {
 public:
  /// What threadgroup memory's origins start as. It is never a value's.
  static constexpr host::Origin unwritten = 0xFF;

  UndefinedValues(const Image& image, Reporter& reporter);

  void begin_group();

  host::Origin from_variable(std::uint32_t variable);
  host::Origin from_memory(const Event& event, const Extent& extent);
  host::Origin from_lane(const Event& event, std::uint32_t lane);
  host::Origin from_operation(const Event& event, host::Unspecified reason);

  /// Report the read behind the first of these origins that is not 0
  void report(host::Origins origins, const Event& event, const char* what);

 private:
  enum class Kind : std::uint8_t { variable, memory, lane, operation };

  struct Read {
    Event event;
    Extent extent;  // A lane or a reason is an offset.
  };
  struct Source {
    Kind kind;
    std::size_t key;
    std::unordered_map<std::uint32_t, Read> reads = {};  // Each thread's latest.
    std::uint32_t first_thread = 0;
  };

  host::Origin origin_for(Kind kind, std::uint32_t number);
  host::Origin hold(Kind kind, const Read& read);
  void report(Kind kind, const Read& read, std::optional<Consequence> consequence);

  Reporter* reporter_;
  std::vector<host::Origin> origin_by_key_;
  std::vector<Source> sources_;
};

}  // namespace iron::device::sim
