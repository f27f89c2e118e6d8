// Policies as text. They are here, and not with the loop, because the CLI reads them too.
#include <iron/measure/protocol.h>

#include <cmath>

#include "measure/records/names.h"
#include "support/hash.h"
#include "support/parse.h"

namespace iron::measure {
namespace {

struct Range {
  double least = 0;
  double most = 1e12;
};

// The one list of keys, so that none can be missing from the parser, the check or the identity.
template <class Policies, class Visitor>
void for_each_field(Policies& p, const Visitor& visit) {
  const auto field = [&](std::string_view key, auto& value, Range range = {}) {
    visit(key, value, range);
  };
  field("datasets", p.design.datasets, {1, 1e6});
  field("repetitions", p.design.repetitions, {1, 1e6});
  field("exploratory_blocks", p.design.exploratory_blocks);
  field("confirmatory_blocks", p.design.confirmatory_blocks, {1});
  field("max_blocks", p.design.max_blocks, {1});
  field("min_time_ms", p.design.min_time_ms);
  field("budget_ms", p.design.budget_ms);
  field("batch_us", p.calibration.batch_us);
  field("noisy_batch_us", p.calibration.noisy_batch_us);
  field("min_iterations", p.calibration.min_iterations, {1});
  field("max_iterations", p.calibration.max_iterations, {1});
  field("warmup_iters", p.calibration.warmup_iters);
  field("warmup_ms", p.calibration.warmup_ms);
  field("setup", p.setup.frequency);
  field("setup_timed", p.setup.timed);
  field("workspace", p.setup.workspace);
  field("order", p.order);
  field("validation", p.validation);
  field("outliers", p.outliers);
  field("retake_pause_ms", p.retake.pause_ms);
  field("retake_limit", p.retake.limit);
  field("threshold", p.threshold, {0, 99});
  field("confidence", p.confidence, {50, 99.99});
  field("resamples", p.resamples, {100, 1e7});
}

template <class Type>
void check_range(std::string_view key, Type value, Range range) {
  if constexpr (std::is_arithmetic_v<Type>) {
    const auto number = static_cast<double>(value);
    if (std::isnan(number) || number < range.least || number > range.most)
      throw usage_error("'{}' is from {} to {}, and not {}", key, range.least, range.most, value);
  }
}

template <class Type>
Type parse(std::string_view key, std::string_view text) {
  if constexpr (events::Named<Type>) {
    return events::parse_name<Type>(key, text);
  } else if constexpr (std::is_same_v<Type, bool>) {
    if (text == "true" || text == "false") return text == "true";
    throw usage_error("'{}' is true or false, and not '{}'", key, text);
  } else if constexpr (std::is_integral_v<Type>) {
    if (const auto number = parse_natural(text)) return *number;
    throw usage_error("'{}' is a whole number that is not negative, and not '{}'", key, text);
  } else {
    const std::optional<ConstValue> number = parse_number(text);
    if (number && text != "true" && text != "false") return number->to_double();
    throw usage_error("'{}' is a number, and not '{}'", key, text);
  }
}

}  // namespace

Protocol Protocol::preset(std::string_view name) {
  Protocol protocol;
  if (name == "quick") {
    protocol.design = {
        .exploratory_blocks = 1, .confirmatory_blocks = 3, .min_time_ms = 20, .budget_ms = 250};
    protocol.calibration = {.batch_us = 1000, .warmup_iters = 1, .warmup_ms = 10};
  } else if (name == "strict") {
    protocol.design = {.exploratory_blocks = 5,
                       .confirmatory_blocks = 20,
                       .max_blocks = 10'000,
                       .min_time_ms = 1000,
                       .budget_ms = 10'000};
    protocol.calibration = {.batch_us = 10'000, .warmup_iters = 10, .warmup_ms = 250};
    protocol.threshold = 0.5;
    protocol.resamples = 5000;
  } else if (name != "default") {
    throw usage_error("'preset' is one of quick, default, strict, and not '{}'", name);
  }
  return protocol;
}

Protocol& Protocol::set(std::string_view key, std::string_view text) {
  if (key == "preset") return *this = preset(text);
  if (key == "bench_iters") {
    const auto blocks = parse<std::uint64_t>(key, text);
    check_range(key, blocks, {1});
    design.confirmatory_blocks = blocks;
    return *this;
  }
  std::vector<std::string> keys{"preset", "bench_iters"};
  for_each_field(*this, [&]<class Type>(std::string_view own_key, Type& field, Range range) {
    keys.emplace_back(own_key);
    if (own_key != key) return;
    const Type value = parse<Type>(key, text);
    check_range(key, value, range);
    field = value;
  });
  if (std::ranges::find(keys, key) == keys.end())
    throw usage_error("there is no measurement policy '{}'{}", key, suggestion(key, keys));
  return *this;
}

std::map<std::string, std::string> Protocol::settings() const {
  std::map<std::string, std::string> texts;
  for_each_field(*this, [&]<class Type>(std::string_view key, const Type& field, Range) {
    if constexpr (events::Named<Type>) {
      texts.emplace(key, events::name_of(field));
    } else {
      texts.emplace(key, formatted("{}", field));
    }
  });
  return texts;
}

void Protocol::check() const {
  for_each_field(
      *this, [](std::string_view key, auto field, Range range) { check_range(key, field, range); });
  if (calibration.min_iterations > calibration.max_iterations) {
    throw usage_error("'min_iterations' is {}, which is more than 'max_iterations', {}",
                      calibration.min_iterations, calibration.max_iterations);
  }
}

std::string protocol_identity(const Protocol& protocol) {
  std::string text;
  for (const auto& [key, value] : protocol.settings()) text += formatted("{}={}\n", key, value);
  return "protocol-1-" + digest({text});
}

std::string artifact_identity(const Provenance& provenance, const Protocol& protocol) {
  return "artifact-1-" + digest({provenance.source, provenance.compiler, provenance.flags,
                                 provenance.device, protocol_identity(protocol)});
}

}  // namespace iron::measure
