#include "abi/launch_plan.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/errors.h"

namespace iron::abi {

namespace {

using Json = nlohmann::ordered_json;

constexpr std::uint64_t max_persistent_groups = (1ULL << 31) - 1;

// A number, a parameter's name, or a list of an operator and its two operands.
Json to_json(const Formula& formula, const LaunchPlan& plan) {
  if (formula.kind == Formula::Kind::constant) return formula.value;
  if (formula.kind == Formula::Kind::parameter) return plan.parameters[formula.value].name;
  constexpr std::array names{"", "", "add", "sub", "mul", "div", "rem", "min", "max"};
  return Json::array({names.at(static_cast<std::size_t>(formula.kind)),
                      to_json(formula.operands[0], plan), to_json(formula.operands[1], plan)});
}

}  // namespace

std::string_view to_string(Hidden hidden) {
  constexpr std::array names{"grid_size", "failure", "tensor_maps", "workspace", "precomputed"};
  return names.at(static_cast<std::size_t>(hidden));
}

Dim3 LaunchPlan::real_groups(const Grid& grid, std::uint64_t resident) const {
  Dim3 groups = grid.group_count();
  if (persistent) {
    if (groups.volume() > max_persistent_groups) {
      throw usage_error("{}: a grid of {} groups is past the limit of {} in all", entry,
                        to_string(groups), max_persistent_groups);
    }
    const std::uint64_t useful = (groups.volume() * max_parts) + cluster - 1;
    return std::max<std::uint64_t>(std::min(useful, resident) / cluster, 1) * cluster;
  }
  if (coarsening > 1) {
    // Threads start up to `coarsening - 1` positions early, to align their stores.
    const std::uint64_t positions = grid.thread_count().x + coarsening - 1;
    const std::uint64_t per_group = std::uint64_t{coarsening} * real_group_threads;
    groups.x = (positions + per_group - 1) / per_group;
  }
  return groups;
}

std::size_t LaunchPlan::workspace_bytes(std::uint64_t groups) const {
  if (std::ranges::count(hidden, Hidden::workspace) == 0) return 0;
  return workspace_counter_bytes + (groups * workspace_group_bytes);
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
  for (const Hidden hidden : plan.hidden) document["hidden"].push_back(to_string(hidden));
  document["group"] = plan.group ? Json{plan.group->x, plan.group->y, plan.group->z} : Json();
  document["real_group_threads"] = plan.group ? Json(plan.real_group_threads) : Json();
  document["partial_groups"] = plan.partial_groups;
  document["coarsening"] = plan.coarsening;
  document["persistent"] = plan.persistent;
  document["max_parts"] = plan.max_parts;
  document["workspace_bytes"] = {{"counters", plan.workspace_bytes(0)},
                                 {"group", plan.workspace_group_bytes}};
  document["cluster"] = plan.cluster;
  document["tensor_maps"] = Json::array();
  for (const TensorMap& map : plan.tensor_maps) {
    document["tensor_maps"].push_back({{"tensor", plan.parameters[map.tensor].name},
                                       {"rows", to_json(map.rows, plan)},
                                       {"columns", to_json(map.columns, plan)},
                                       {"row_stride", to_json(map.row_stride, plan)},
                                       {"box", {map.box_rows, map.box_columns}}});
  }
  document["shared_bytes"] = plan.shared_bytes;
  document["shared_is_dynamic"] = plan.shared_is_dynamic;
  document["assertions"] = plan.assertions;
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace iron::abi
