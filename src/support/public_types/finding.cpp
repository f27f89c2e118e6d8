#include <iron/finding.h>

#include <algorithm>
#include <array>

#include "support/errors.h"
#include "support/utf8.h"

namespace iron {
namespace {

struct KindName {
  std::string_view name;
  std::optional<FindingKind> within = {};
};

constexpr auto kind_names = std::to_array<KindName>({
    {"out-of-bounds"},
    {"data-race"},
    {"uninitialized-read"},
    {"barrier-divergence"},
    {"inactive-lane"},
    {"misaligned"},
    {"limit"},
    {"index-overflow"},
    {"deadlock"},
    {"undefined-result"},
    {"fast-math"},
    {"api-misuse"},
    {"member-overrun", FindingKind::out_of_bounds},
    {"dangling-pointer", FindingKind::uninitialized_read},
    {"same-value-race", FindingKind::data_race},
    {"simdgroup-race", FindingKind::data_race},
    {"missing-coherent", FindingKind::data_race},
    {"returned-before-barrier", FindingKind::barrier_divergence},
    {"threadgroup-length", FindingKind::limit},
    {"nan-test", FindingKind::fast_math},
    {"missing-barrier", FindingKind::data_race},
    {"host-race", FindingKind::data_race},
    {"not-resident", FindingKind::api_misuse},
    {"freed-in-use", FindingKind::api_misuse},
});

std::string shown(const Remark& remark, std::string_view label, std::string_view suffix = {}) {
  const auto known = [](unsigned number) { return number == 0 ? "" : formatted(":{}", number); };
  std::string text = formatted("{}{}{}: {}: {}{}", remark.file, known(remark.line),
                               known(remark.column), label, remark.message, suffix);
  if (remark.source.empty()) return text;
  text += formatted("\n{:>5} | {}", remark.line, remark.source);
  if (remark.column == 0 || remark.column > remark.source.size()) return text;
  std::vector<std::string> before = split(remark.source.substr(0, remark.column - 1), '\t');
  for (std::string& part : before) part.assign(display_width(part), ' ');
  return text + "\n      | " + join(before, "\t") + '^';
}

}  // namespace

std::string_view to_string(FindingKind kind) {
  return kind_names.at(static_cast<std::size_t>(kind)).name;
}

FindingKind general_kind(FindingKind kind) {
  return kind_names.at(static_cast<std::size_t>(kind)).within.value_or(kind);
}

FindingKind parse_finding_kind(std::string_view name) {
  const auto* found = std::ranges::find(kind_names, name, &KindName::name);
  if (found != kind_names.end()) return static_cast<FindingKind>(found - kind_names.begin());
  std::vector<std::string> names;
  for (const KindName& known : kind_names) names.emplace_back(known.name);
  throw usage_error("unknown kind of finding '{}': the kinds are {}{}", name, join(names),
                    suggestion(name, names));
}

std::string to_string(const Finding& finding) {
  const std::string repeats = finding.count > 1 ? formatted(", {} times", finding.count) : "";
  const std::string finer =
      finding.finer_class ? formatted(", {}", to_string(*finding.finer_class)) : "";
  std::string text = shown(finding.remark, "error",
                           formatted(" [{}{}{}]", to_string(finding.kind), finer, repeats));
  if (finding.other) text += '\n' + shown(*finding.other, "note");
  for (const Remark& note : finding.notes) text += '\n' + shown(note, "note");
  return text;
}

}  // namespace iron
