#include "measure/records/records.h"

#include "measure/records/names.h"

namespace iron::events {

std::string_view to_string(Outcome outcome) { return name_of(outcome); }
std::string_view to_string(Phase phase) { return name_of(phase); }
std::string_view to_string(Verdict verdict) { return name_of(verdict); }
std::string_view to_string(Trend trend) { return name_of(trend); }

Record to_record(const Event& event) {
  return std::visit([](const auto& record) { return Record(record); }, event);
}

std::vector<std::string> incompatibilities(const Environment& a, const Environment& b) {
  std::vector<std::string> found;
  const auto compare = [&](std::string_view name, auto field) {
    if (a.*field != b.*field)
      found.push_back(formatted("{} was '{}' and is '{}'", name, a.*field, b.*field));
  };
  compare("device", &Environment::device);
  compare("hardware", &Environment::hardware);
  compare("driver", &Environment::driver);
  compare("os", &Environment::os);
  compare("architecture", &Environment::architecture);
  compare("cpu", &Environment::cpu);
  compare("cores", &Environment::cores);
  compare("compiler", &Environment::compiler);
  compare("flags", &Environment::flags);
  return found;
}

}  // namespace iron::events
