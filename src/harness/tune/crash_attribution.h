// How a tuning worker tells its supervisor what a crash or a hang would be the fault of.
#pragma once

#include "measure/records/records.h"
#include "support/files.h"

namespace iron::runner {

/// The phases of a tuning worker, beside those in `phase`
namespace tuning_phase {
inline constexpr std::string_view reading_bench = "reading a bench";  ///< `job` is its place.
inline constexpr std::string_view reading_test = "reading a test";    ///< So it is here.
inline constexpr std::string_view starting = "starting";  ///< `job` is the problem's place.
inline constexpr std::string_view searching = "searching";
inline constexpr std::string_view confirming = "confirming";
inline constexpr std::string_view leaving = "leaving";
}  // namespace tuning_phase

/// A candidate that is being run, and where to store it if that is the end of the worker
struct Suspect {
  events::Candidate candidate;
  std::string store;
};

/// The suspect is kept in a file, since a message would wake the supervisor during a timing
class CrashAttribution {
 public:
  /// Both sides give the worker's temporary folder
  explicit CrashAttribution(const Path& folder);
  static std::optional<Suspect> last_suspect(const Path& folder);

  void suspect(std::optional<Suspect> suspect);

  /// If there is a suspect, give it this outcome and end the process
  void blame_suspect(tune::Outcome outcome, const std::string& message);

 private:
  Descriptor file_;
  std::optional<Suspect> suspect_;
};

}  // namespace iron::runner
