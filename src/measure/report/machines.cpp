#include "measure/report/machines.h"

#include <algorithm>

#include "support/text.h"

namespace iron::report {
namespace {

bool are_alike(const events::Environment& a, const events::Environment& b) {
  return events::incompatibilities(a, b).empty();
}

}  // namespace

std::optional<std::string> Machines::enter(const events::Environment& environment) {
  const std::string& device = environment.device;
  const std::vector<std::string> names = names_like(environment);
  if (!names.empty() && are_alike(*find(names.front()), environment)) {
    current_[device] = names.front();
    return std::nullopt;
  }
  const std::string name = names.empty() ? device : formatted("{}#{}", device, names.size() + 1);
  kinds_.push_back({name, environment});
  current_[device] = name;
  if (names.empty()) return std::nullopt;
  return warnings_.emplace_back(
      formatted("{} ran on unlike machines, whose results are kept apart. For {}{}, {}.", device,
                name, environment.hostname.empty() ? "" : formatted(" ({})", environment.hostname),
                join(events::incompatibilities(*find(device), environment))));
}

events::Record Machines::named(events::Record record) const {
  const auto rename = [&](std::string& device) {
    if (const auto found = current_.find(device); found != current_.end()) device = found->second;
  };
  const auto visitor = [&](auto& known) {
    if constexpr (requires { known.subject; }) rename(known.subject.device);
    if constexpr (requires { known.device; }) rename(known.device);
  };
  std::visit(visitor, record);
  return record;
}

const events::Environment* Machines::find(const std::string& name) const {
  const auto found = std::ranges::find(kinds_, name, &Kind::name);
  return found == kinds_.end() ? nullptr : &found->environment;
}

std::vector<std::string> Machines::names_like(const events::Environment& environment) const {
  std::vector<std::string> names;
  for (const Kind& kind : kinds_) {
    if (kind.environment.device != environment.device) continue;
    names.insert(are_alike(kind.environment, environment) ? names.begin() : names.end(), kind.name);
  }
  return names;
}

}  // namespace iron::report
