// The findings of the whole process. Each is printed when it is first met, and a process that has
// any exits with a status that is not zero.
#pragma once

#include <iron/finding.h>

#include <memory>
#include <string>

#include "metal_host/core/host_call.h"
#include "support/text.h"

namespace iron::metal_host {

class Pipeline;

/// How a finding names a dispatch or a blit
struct Origin {
  std::shared_ptr<const Pipeline> pipeline;  ///< Null for a blit
  std::string label;                         ///< Of its command buffer, encoder and debug groups
  HostCall call;

  /// Return "the dispatch of scan" or "the blit", and then any label
  std::string describe() const;
};

/// One side of a fault that only a host can have
struct Party {
  std::string message;
  const Origin* command = nullptr;  ///< If there is none, this is the host itself
  std::uint32_t site = 0;           ///< In the command's kernel
  HostCall call = {};               ///< The host's
};

/// Open the stream of records. A process that never does this has not used Metal.
void begin_run();

/// Note that a kernel ran, and take what the launcher found in it. Return whether any is new.
bool report_launch(const Origin& origin);

/// Report an assertion, a time-out or another reason that a dispatch did not end. Return whether it
/// is its kernel's first.
bool report_failure(const Origin& origin, const std::string& reason);

/// `rule` tells this from other faults of its kind at the same place
void report(FindingKind kind, std::string_view rule, const Party& first,
            const std::optional<Party>& second = {});

/// Report a call that Metal's API validation refuses, unless its condition holds. Return that.
template <class... Arguments>
bool validate(bool condition, std::string_view pattern, const Arguments&... arguments) {
  if (condition) return true;
  report(FindingKind::api_misuse, pattern,
         {format_arguments(pattern, fmt::make_format_args(arguments...)), nullptr, 0,
          HostCall::here()});
  return false;
}

}  // namespace iron::metal_host
