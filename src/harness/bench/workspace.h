#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "harness/bench/implementations.h"
#include "measure/records/records.h"

namespace iron::runner {

/// Whether implementations from outside the bench will be run on its buffers
enum class Candidates : std::uint8_t { none, expected };

/// The memory that a bench's implementations write, and the means to put it back without leaving
/// the device
class Workspace {
 public:
  /// Launch each implementation, to learn which buffers it needs back before it can run again
  ///
  /// A failure of the bench's own kernel or of the baseline is thrown. Another's is left for its
  /// validation to meet.
  Workspace(const Implementations& implementations, const events::Subject& subject,
            Candidates candidates = Candidates::none);

  /// Learn the same of an allocated candidate
  void admit(const Implementation& candidate);

  /// Whether any buffer has to be restored between launches
  bool works_in_place() const;

  /// Whether what an implementation makes of a buffer depends on what it held before
  bool builds_on(const Implementation& implementation, const std::string& buffer) const;

  /// Whether an implementation's first launch may have changed a buffer
  bool changes(const Implementation& implementation, const std::string& buffer) const;

  /// Whether a buffer that does not start as zeros, and that may be written, is as it was loaded
  bool is_intact(const Buffer& buffer) const;

  /// Put back the buffers that a launch would otherwise find changed
  void restore() const;

  /// Put back every buffer that is written, outputs too
  void reset() const;

  /// Draw the random buffers again. Dataset 0 is what the setup gave.
  void load(std::uint64_t dataset);

  /// Do the same, even if they hold that dataset already
  void draw(std::uint64_t dataset);

 private:
  struct Original {
    Buffer buffer;
    std::optional<Buffer> copy;  // Zeros need none.
    bool is_restored = false;
  };

  void remember(const Workload& workload, const std::string& name);
  void study(const Implementation& implementation, const events::Subject& subject);
  void look_for_reads(const Implementation& implementation, const std::set<std::string>& outputs);
  void mark_built_on(const Implementation& implementation, const std::string& name);
  void put_back(const Original& original) const;

  const Implementations* implementations_;
  device::Backend* backend_;
  std::map<const void*, Original>
      originals_;  // By address, since implementations may share a buffer.
  std::set<std::pair<const Implementation*, std::string>> changes_;
  std::set<std::pair<const Implementation*, std::string>> built_on_;
  std::uint64_t dataset_ = 0;
};

/// Launch once and wait. Throws an `Error` if that draws findings, which are sent if `subject` is
/// given.
void launch_and_check(const Workload& workload, const events::Subject* subject);

/// Whether the exception being handled ends the worker, and so must not be kept as a result
bool is_fatal_exception();

}  // namespace iron::runner
