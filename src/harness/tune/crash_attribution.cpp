#include "harness/tune/crash_attribution.h"

#include <unistd.h>

#include <cstdlib>

#include "measure/records/exit_status.h"
#include "measure/records/records.h"
#include "support/errors.h"

namespace iron::runner {
namespace {

constexpr const char* file_name = "suspect";

}  // namespace

CrashAttribution::CrashAttribution(const Path& folder) : file_(create_file(folder / file_name)) {}

// One write replaces the front of the file, and a zero byte ends each of its two parts.
void CrashAttribution::suspect(std::optional<Suspect> suspect) {
  suspect_ = std::move(suspect);
  const std::string text =
      (suspect_ ? events::to_line(suspect_->candidate) + '\0' + suspect_->store : "") + '\0';
  if (::pwrite(file_.number(), text.data(), text.size(), 0) != std::ssize(text))
    throw system_error("cannot write a temporary file: {}", last_system_error());
}

void CrashAttribution::blame_suspect(tune::Outcome outcome, const std::string& message) {
  if (!suspect_) return;
  suspect_->candidate.outcome = outcome;
  suspect_->candidate.message = message;
  suspect(suspect_);
  std::_Exit(events::exit_failure);  // After a fault nothing can be freed.
}

std::optional<Suspect> CrashAttribution::last_suspect(const Path& folder) {
  if (!std::filesystem::exists(folder / file_name)) return std::nullopt;
  const std::vector<std::string> parts = split(read_file(folder / file_name), '\0');
  const auto record = parts.size() > 1 ? events::parse_line(parts[0]) : std::nullopt;
  const auto* candidate = record ? std::get_if<events::Candidate>(&*record) : nullptr;
  return candidate != nullptr ? std::optional(Suspect{*candidate, parts[1]}) : std::nullopt;
}

}  // namespace iron::runner
