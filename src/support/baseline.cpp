#include "support/baseline.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

#include "support/draft.h"
#include "support/errors.h"
#include "support/user_files.h"

namespace iron {
namespace {

constexpr std::string_view baseline_heading = "# Iron baseline, version 1";
constexpr std::size_t most_baseline_mib = 64;

std::vector<std::string> fingerprints_in(std::string_view text, const Path& path) {
  const std::vector<std::string> lines = split(trim(text), '\n');
  if (!trim(text).empty() && trim(lines.front()) != baseline_heading)
    throw usage_error("{} is no baseline: its first line should be '{}'", path.string(),
                      baseline_heading);
  std::vector<std::string> fingerprints;
  for (const std::string& line : lines) {
    const std::string_view entry = trim(line);
    if (entry.empty() || entry.starts_with('#')) continue;
    const std::string_view word = entry.substr(0, entry.find_first_of(" \t"));
    if (word.find_first_not_of("0123456789abcdef") != std::string_view::npos)
      throw usage_error("{} has a line that starts with no fingerprint: {}", path.string(), entry);
    fingerprints.emplace_back(word);
  }
  return fingerprints;
}

}  // namespace

std::vector<std::string> read_baseline(const Path& path) {
  return fingerprints_in(read_text(path, most_baseline_mib), path);
}

// Several processes of one suite may add to it at once.
std::size_t add_to_baseline(const Path& path, std::span<const Finding> findings) {
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
  if (!file.is_open() || ::flock(file.number(), LOCK_EX) != 0) throw file_error("write", path);
  const std::string old = read_text(path, most_baseline_mib);
  std::vector<std::string> known = fingerprints_in(old, path);
  const std::size_t count = known.size();
  std::string added = old.empty() || old.ends_with('\n') ? "" : "\n";
  if (trim(old).empty()) added += formatted("{}\n", baseline_heading);
  for (const Finding& finding : findings) {
    if (finding.fingerprint.empty() || std::ranges::count(known, finding.fingerprint) > 0) continue;
    known.push_back(finding.fingerprint);
    added += formatted("{} {} {}:{} {}\n", finding.fingerprint,
                       to_string(finding.finer_class.value_or(finding.kind)),
                       replace_all(Path(finding.remark.file).filename(), "\n", " "),
                       finding.remark.line, trim(finding.remark.source));
  }
  append_to(file, path, added);
  return known.size() - count;
}

}  // namespace iron
