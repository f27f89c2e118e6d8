#include "harness/tune/store.h"

#include <iron/measure/loop.h>
#include <unistd.h>

#include "support/errors.h"
#include "support/hash.h"
#include "support/sources.h"
#include "support/utf8.h"

namespace iron::runner {
namespace {

// Within a string its quotes would be escaped, so this finds a record even if a line break is lost.
constexpr std::string_view opening = R"({"type":"candidate")";
constexpr std::string_view before_check = R"(,"check":")";

std::string sealed(std::string_view body) {
  return formatted("{}{}{:016x}\"}}", body, before_check, hash64(body));
}

// Takes a whole record off the front of some text, if there is one.
std::optional<events::Candidate> take_record(std::string_view& text) {
  const std::string_view body = text.substr(0, text.find(before_check));
  const std::string whole = sealed(body);
  if (!text.starts_with(whole)) return std::nullopt;
  text.remove_prefix(whole.size());
  const auto record = events::parse_line(whole);
  const auto* candidate = record ? std::get_if<events::Candidate>(&*record) : nullptr;
  return candidate != nullptr ? std::optional(*candidate) : std::nullopt;
}

}  // namespace

void CandidateStore::add(const events::Candidate& candidate) {
  if (!own_file_.is_open()) {
    const events::Environment now = measure::environment_snapshot();
    own_path_ = folder_ / formatted("{}-{}.jsonl", replace_all(now.timestamp, ":", ""), now.run_id);
    own_file_ = create_file(own_path_);
  }
  std::string body = events::to_line(candidate);
  body.pop_back();
  if (!write_all(own_file_.number(), sealed(body) + '\n') || ::fsync(own_file_.number()) != 0)
    throw system_error("cannot write {}: {}", own_path_.string(), last_system_error());
}

std::vector<events::Candidate> CandidateStore::load(
    const std::function<void(const std::string&)>& warn) const {
  std::vector<events::Candidate> candidates;
  for (const Path& path : find_sources(folder_, {".jsonl"})) {
    const std::string contents = read_file(path);
    std::size_t line = 1;
    for (std::string_view rest = without_bom(contents); !rest.empty();) {
      std::string_view piece = rest.substr(0, std::min(rest.find(opening, 1), rest.find('\n', 1)));
      rest.remove_prefix(piece.size());
      if (piece.starts_with('\n')) ++line;
      piece = trim(piece);
      if (const auto candidate = take_record(piece)) candidates.push_back(*candidate);
      if (!piece.empty()) warn(formatted("{}:{} is damaged, and is skipped", path.string(), line));
    }
  }
  return candidates;
}

}  // namespace iron::runner
