#include "abi/launch_plan.h"

#include <nlohmann/json.hpp>

#include "support/text.h"

namespace iron::abi {

Dim3 LaunchPlan::real_groups(const Grid& grid) const {
  Dim3 groups = grid.group_count();
  if (coarsening > 1) {
    // Threads start up to `coarsening - 1` positions early, to align their stores.
    const std::uint64_t positions = grid.thread_count().x + coarsening - 1;
    const std::uint64_t per_group = std::uint64_t{coarsening} * real_group_threads;
    groups.x = (positions + per_group - 1) / per_group;
  }
  return groups;
}

std::string describe_assertion(std::string_view text, std::string_view kernel,
                               const std::array<std::uint32_t, 3>& program_id) {
  const auto [x, y, z] = program_id;
  return formatted("{} (in {}, at program_id {}, {}, {})", text, kernel, x, y, z);
}

std::string LaunchPlan::describe(const Failure& failure) const {
  return describe_assertion(assertions.at(failure.assertion - 1), entry, failure.program_id);
}

std::string to_json(const LaunchPlan& plan) {
  using Json = nlohmann::ordered_json;
  Json document{{"version", 1},
                {"entry", plan.entry},
                {"parameters", Json::array()},
                {"hidden", Json::array()}};
  for (const Parameter& parameter : plan.parameters) {
    document["parameters"].push_back({{"name", parameter.name},
                                      {"kind", parameter.is_tensor ? "tensor" : "scalar"},
                                      {"dtype", to_string(parameter.dtype)},
                                      {"used", parameter.is_used},
                                      {"written", parameter.is_written}});
  }
  for (const Hidden hidden : plan.hidden) {
    document["hidden"].push_back(hidden == Hidden::grid_size ? "grid_size" : "failure");
  }
  document["group"] = plan.group ? Json{plan.group->x, plan.group->y, plan.group->z} : Json();
  document["real_group_threads"] = plan.group ? Json(plan.real_group_threads) : Json();
  document["partial_groups"] = plan.partial_groups;
  document["coarsening"] = plan.coarsening;
  document["shared_bytes"] = plan.shared_bytes;
  document["shared_is_dynamic"] = plan.shared_is_dynamic;
  document["assertions"] = plan.assertions;
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace iron::abi
