#include "runtime/sim/faults.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "runtime/sim/source_lines.h"
#include "support/hash.h"
#include "support/text.h"

namespace iron::device::sim {
namespace {

int gravity_of(FindingKind kind) {
  if (kind == general_kind(kind)) return 2;
  return kind == FindingKind::same_value_race ? 0 : 1;
}

class Composer {
 public:
  Composer(std::span<const host::Site> sites, const CodeStore& store)
      : sites_(sites), lines_(store) {}

  bool is_allowed(const Fault& fault) {
    const auto allows = [&](const Remarked& remark) {
      return std::ranges::any_of(sites_[remark.site], [&](const host::Location& location) {
        return lines_.allows(location, fault.kind);
      });
    };
    return allows(fault.remark) || (fault.other && allows(*fault.other)) ||
           std::ranges::any_of(fault.notes, allows);
  }

  // Either side of a race may come first.
  auto identity_of(const Fault& fault) const {
    const auto line_of = [&](const Remarked& remark) {
      const host::Location& location = sites_[remark.site].front();
      return std::pair(location.file, location.line);
    };
    const auto first = line_of(fault.remark);
    const auto second = line_of(fault.other.value_or(fault.remark));
    return std::tuple(general_kind(fault.kind), fault.subject, std::min(first, second),
                      std::max(first, second));
  }

  Finding finding_of(const Fault& fault) {
    Finding finding{general_kind(fault.kind), remark_of(fault.remark), {}, {}, fault.count};
    if (finding.kind != fault.kind) finding.finer_class = fault.kind;
    finding.fingerprint = fingerprint_of(fault);
    add_callers(finding, fault.remark,
                fault.other ? "the later access is in this call" : "in this call");
    if (fault.other) {
      finding.other = remark_of(*fault.other);
      add_callers(finding, *fault.other, "the earlier access is in this call");
    }
    for (const Remarked& note : fault.notes) finding.notes.push_back(remark_of(note));
    return finding;
  }

  // An index that leaves its buffer has left its row too.
  bool is_implied(const Fault& fault, std::span<const Fault> others) const {
    return fault.kind == FindingKind::member_overrun &&
           std::ranges::any_of(others, [&](const Fault& other) {
             return other.kind == FindingKind::out_of_bounds &&
                    std::get<2>(identity_of(other)) == std::get<2>(identity_of(fault));
           });
  }

 private:
  std::string fingerprint_of(const Fault& fault) {
    constexpr std::size_t digits = 16;
    const host::Location kernel =
        sites_.front().empty() ? host::Location() : sites_.front().front();
    const auto place_of = [&](const Remarked& remark) {
      std::string text;
      for (const host::Location& location : sites_[remark.site])
        text += lines_.identity_of(location, kernel) + '\n';
      return text;
    };
    const std::string first = place_of(fault.remark);
    const std::string second = place_of(fault.other.value_or(fault.remark));
    // A limit has no line of its own to tell it from another.
    const bool is_limit = general_kind(fault.kind) == FindingKind::limit;
    return digest({to_string(fault.kind), lines_.identity_of(kernel, kernel),
                   std::min(first, second), std::max(first, second),
                   is_limit ? fault.remark.message : ""})
        .substr(0, digits);
  }

  Remark remark_at(const host::Location& location, std::string message) {
    return {location.file, location.line, location.column, std::move(message),
            lines_.text_of(location)};
  }

  Remark remark_of(const Remarked& remark) {
    return remark_at(sites_[remark.site].front(), remark.message);
  }

  void add_callers(Finding& finding, const Remarked& remark, const char* message) {
    for (const host::Location& caller : std::span(sites_[remark.site]).subspan(1))
      finding.notes.push_back(remark_at(caller, message));
  }

  std::span<const host::Site> sites_;
  SourceLines lines_;
};

}  // namespace

std::vector<Finding> findings_of(std::vector<Fault> faults, std::span<const host::Site> sites,
                                 const CodeStore& store, const Options& options) {
  std::ranges::stable_sort(faults, {}, &Fault::rank);
  Composer composer(sites, store);
  std::vector<Finding> findings;
  std::map<decltype(composer.identity_of(faults.front())), std::size_t> places;
  for (const Fault& fault : faults) {
    const auto covers = [&](FindingKind kind) {
      return kind == fault.kind || kind == general_kind(fault.kind);
    };
    if (std::ranges::any_of(options.allowed, covers) || composer.is_allowed(fault) ||
        composer.is_implied(fault, faults))
      continue;
    const auto [place, is_new] = places.try_emplace(composer.identity_of(fault), findings.size());
    if (is_new) {
      findings.push_back(composer.finding_of(fault));
      continue;
    }
    // The gravest class stands for the rest, so a baseline that has only a lesser one lacks it.
    Finding& folded = findings[place->second];
    const std::uint64_t count = folded.count + fault.count;
    if (gravity_of(fault.kind) > gravity_of(folded.finer_class.value_or(folded.kind)))
      folded = composer.finding_of(fault);
    folded.count = count;
  }
  std::erase_if(findings, [&](const Finding& finding) {
    return std::ranges::count(options.known_fingerprints, finding.fingerprint) > 0;
  });
  return findings;
}

}  // namespace iron::device::sim
