#include <nlohmann/json.hpp>

#include "measure/report/document.h"

namespace iron::report {
namespace {

using Json = nlohmann::ordered_json;

template <class Item, class Convert>
Json array_of(const std::vector<Item>& items, Convert convert) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(convert(item));
  return array;
}

template <class Named>
Json object_of(const std::vector<Named>& items) {
  Json object = Json::object();
  for (const Named& item : items) object[item.name] = item.value;
  return object;
}

template <class Type>
Json or_null(const std::optional<Type>& value) {
  return value ? Json(*value) : Json();
}

Json about(const events::Subject& subject, const Json& fields) {
  Json object{{"name", subject.name},
              {"dtype", subject.dtype},
              {"device", subject.device},
              {"shape", subject.shape}};
  object.update(fields);
  return object;
}

Json of_fact(const Fact& fact) { return {{"name", fact.name}, {"value", fact.value}}; }

Json of_axis(const Axis& axis) {
  return {{"label", axis.label},
          {"unit", to_string(axis.unit)},
          {"logarithmic", axis.logarithmic},
          {"categories", axis.categories}};
}

Json of_point(const Point& point) {
  Json object{{"x", point.x}, {"y", point.y}};
  if (!point.label.empty()) object["label"] = point.label;
  if (point.low) object["low"] = *point.low;
  if (point.high) object["high"] = *point.high;
  if (point.value) object["value"] = *point.value;
  return object;
}

Json of_series(const Series& series) {
  return {{"name", series.name},
          {"mark", to_string(series.mark)},
          {"tone", series.tone},
          {"points", array_of(series.points, of_point)}};
}

Json of_band(const Band& band) {
  return {{"axis", band.along_x ? "x" : "y"}, {"from", band.from}, {"to", band.to}};
}

Json of_plot(const Plot& plot) {
  return {{"kind", to_string(plot.kind)},
          {"title", plot.title},
          {"subject", plot.subject},
          {"caption", plot.caption},
          {"x", of_axis(plot.x)},
          {"y", of_axis(plot.y)},
          {"value_unit", to_string(plot.value_unit)},
          {"series", array_of(plot.series, of_series)},
          {"bands", array_of(plot.bands, of_band)}};
}

Json of_comparison(const ComparisonRow& row) {
  return about(row.subject, {{"baseline", row.baseline},
                             {"candidate", row.candidate},
                             {"verdict", row.verdict},
                             {"speedup", or_null(row.speedup)},
                             {"ci_low", or_null(row.ci_low)},
                             {"ci_high", or_null(row.ci_high)},
                             {"baseline_us", or_null(row.baseline_us)},
                             {"candidate_us", or_null(row.candidate_us)},
                             {"confidence", row.confidence},
                             {"threshold", row.threshold},
                             {"pairs", row.pairs}});
}

Json of_bench(const BenchRow& row) {
  return about(row.subject, {{"correct", or_null(row.correct)},
                             {"median_us", or_null(row.median_us)},
                             {"gbps", or_null(row.gbps)},
                             {"gflops", or_null(row.gflops)}});
}

Json of_tuning(const TuningRow& row) {
  Json object = of_comparison(row.gain);
  object.update({{"baseline", row.default_config},
                 {"candidate", row.config},
                 {"message", row.message},
                 {"held_out", row.is_held_out},
                 {"tried", row.tried},
                 {"cached", row.cached},
                 {"rejected", row.rejected}});
  return object;
}

Json of_entry(const Entry& entry) {
  return about(entry.subject, {{"implementation", entry.implementation},
                               {"kind", entry.kind},
                               {"message", entry.message},
                               {"count", entry.count},
                               {"facts", object_of(entry.facts)}});
}

Json of_differential(const Differential& differential) {
  return {{"mismatches", array_of(differential.mismatches, of_entry)},
          {"findings", array_of(differential.findings, of_entry)},
          {"counterexamples", array_of(differential.counterexamples, of_entry)},
          {"errors", array_of(differential.errors, of_entry)},
          {"flags", array_of(differential.flags, of_entry)},
          {"capabilities", array_of(differential.capabilities, of_entry)},
          {"expected_differences", array_of(differential.expected_differences, of_entry)},
          {"rejected", array_of(differential.rejected, of_entry)},
          {"outcomes", object_of(differential.outcomes)},
          {"corpus", object_of(differential.corpus)},
          {"observations", object_of(differential.observations)}};
}

}  // namespace

std::string to_json(const Document& document) {
  const Json json{
      {"schema_version", schema_version},
      {"run_id", document.run_id},
      {"target", document.target},
      {"speed", document.speed.text},
      {"correctness", document.correctness.text},
      {"warnings", document.warnings},
      {"comparisons", array_of(document.comparisons, of_comparison)},
      {"benches", array_of(document.benches, of_bench)},
      {"tunings", array_of(document.tunings, of_tuning)},
      {"plots", array_of(document.all_plots(), [](const Plot* plot) { return of_plot(*plot); })},
      {"benches_not_plotted", document.benches_not_plotted},
      {"differential", of_differential(document.differential)},
      {"environment", array_of(document.environment, of_fact)}};
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace iron::report
