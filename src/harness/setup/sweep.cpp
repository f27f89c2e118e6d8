#include "harness/setup/sweep.h"

#include <iron/cases.h>

#include <algorithm>

#include "harness/setup/flags.h"
#include "harness/setup/scoped_value.h"
#include "harness/setup/tuning_context.h"
#include "support/errors.h"
#include "support/parse.h"

namespace iron {
namespace runner {
namespace {

Sweep* current_sweep = nullptr;

}  // namespace

Sweep::Sweep(const std::vector<std::string>& given) {
  for (const auto& [name, list] : assignments(given, "--axis", "NAME=N[,N...]")) {
    for (const std::string& text : split(list, ',')) {
      const auto value = parse_natural(text);
      if (!value)
        throw usage_error("--axis {} takes whole numbers, and was given '{}'", name, text);
      overrides_[name].push_back(*value);
    }
  }
}

BenchSetup Sweep::set_up(const KernelBench& bench, DType dtype) {
  const ScopedValue scope(current_sweep, this);
  const auto tunings = ensure_tuning_scope(dtype);
  BenchSetup setup = bench.setup(dtype);
  if (const auto reference = bench.metal_reference()) setup.reference(*reference);
  return setup;
}

std::size_t Sweep::value_of(std::string_view name, std::vector<std::size_t> values) {
  if (const auto known = std::ranges::find(axes_, name, &Axis::name); known != axes_.end())
    return known->value();
  if (name.empty() || name.find_first_of("=, ") != std::string_view::npos)
    throw usage_error("an axis is named by one word, and not by '{}'", name);
  if (const auto given = overrides_.find(name); given != overrides_.end()) values = given->second;
  if (values.empty()) throw usage_error("the axis '{}' has no values", name);
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  axes_.push_back({std::string(name), std::move(values)});
  return axes_.back().value();
}

// The axes after the one that moves are forgotten, since their values may depend on it.
bool Sweep::advance() {
  while (!axes_.empty() && ++axes_.back().position == axes_.back().values.size()) axes_.pop_back();
  return !axes_.empty();
}

std::vector<std::string> Sweep::overridden() const {
  std::vector<std::string> names;
  for (const auto& [name, values] : overrides_) names.push_back(name);
  return names;
}

std::string Sweep::label(std::size_t first) const {
  std::vector<std::string> parts;
  for (std::size_t i = first; i < axes_.size(); ++i)
    parts.push_back(formatted("{}={}", axes_[i].name, axes_[i].value()));
  return join(parts, ",");
}

std::vector<std::string> Sweep::selection() const {
  std::vector<std::string> arguments;
  for (const Axis& axis : axes_)
    arguments.insert(arguments.end(), {"--axis", formatted("{}={}", axis.name, axis.value())});
  return arguments;
}

}  // namespace runner

std::size_t axis(std::string_view name, const std::vector<std::size_t>& values) {
  if (runner::current_sweep == nullptr)
    throw usage_error("axis(\"{}\", ...) has an answer only while a bench is set up", name);
  return runner::current_sweep->value_of(name, values);
}

}  // namespace iron
