#include "measure/report/render/sarif.h"

#include <cctype>
#include <nlohmann/json.hpp>

#include "support/text.h"

namespace iron::report {
namespace {

using Sarif = nlohmann::ordered_json;

std::string uri_of(const Path& file, const Path& root) {
  const Path whole = (root / file).lexically_normal();
  const Path inside = whole.lexically_relative(root);
  const bool is_outside = inside.empty() || *inside.begin() == "..";
  std::string uri = is_outside ? "file://" : "";
  for (const char c : (is_outside ? whole : inside).native()) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain =
        std::isalnum(byte) != 0 || std::string_view("/-._~").find(c) != std::string_view::npos;
    uri += is_plain ? std::string(1, c) : formatted("%{:02X}", byte);
  }
  return uri;
}

// In SARIF, brackets make links and braces make placeholders.
Sarif sarif_message(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '[' || c == ']' || c == '\\') escaped += '\\';
    escaped.append(c == '{' || c == '}' ? 2 : 1, c);
  }
  return {{"text", escaped}};
}

Sarif sarif_location(const Remark& remark, const Path& root) {
  Sarif place{{"artifactLocation", {{"uri", uri_of(remark.file, root)}}}};
  if (remark.line > 0) place["region"]["startLine"] = remark.line;
  if (remark.line > 0 && remark.column > 0) place["region"]["startColumn"] = remark.column;
  return {{"physicalLocation", place}};
}

Sarif sarif_result(const events::Finding& record, const std::string& rule, const Path& root) {
  const Finding& finding = record.finding;
  std::vector<Remark> related = finding.notes;
  if (finding.other) related.insert(related.begin(), *finding.other);
  Sarif result{
      {"ruleId", rule},
      {"level", "error"},
      {"message", sarif_message(formatted("{}: {}", record.subject.name, finding.remark.message))},
      {"locations", Sarif::array({sarif_location(finding.remark, root)})},
      {"relatedLocations", Sarif::array()},
      {"occurrenceCount", finding.count}};
  for (const Remark& note : related) {
    Sarif location = sarif_location(note, root);
    location["id"] = result["relatedLocations"].size();
    location["message"] = sarif_message(note.message);
    result["relatedLocations"].push_back(location);
  }
  if (!finding.fingerprint.empty()) result["partialFingerprints"]["iron/v1"] = finding.fingerprint;
  return result;
}

}  // namespace

std::string to_sarif(const Run& run, const Path& root) {
  Sarif results = Sarif::array();
  std::set<std::string> rule_names;
  std::set<std::string> seen;  // One fault is found at each dtype.
  for (const Case& one : run.cases) {
    for (const events::Finding& record : one.findings) {
      const Finding& finding = record.finding;
      if (!finding.fingerprint.empty() && !seen.insert(finding.fingerprint).second) continue;
      std::string rule(to_string(finding.kind));
      if (finding.finer_class) rule += formatted("/{}", to_string(*finding.finer_class));
      rule_names.insert(rule);
      results.push_back(sarif_result(record, rule, root));
    }
  }
  Sarif rules = Sarif::array();
  for (const std::string& name : rule_names) rules.push_back({{"id", name}});
  const Sarif invocation{{"executionSuccessful", !run.is_unfinished() && run.fatal_errors.empty()}};
  const Sarif only{{"tool", {{"driver", {{"name", "Iron"}, {"rules", rules}}}}},
                   {"invocations", Sarif::array({invocation})},
                   {"results", results}};
  return Sarif{{"version", "2.1.0"}, {"runs", Sarif::array({only})}}.dump(
             2, ' ', false, Sarif::error_handler_t::replace) +
         '\n';
}

}  // namespace iron::report
