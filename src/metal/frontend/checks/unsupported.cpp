#include "metal/frontend/checks/unsupported.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace iron::metal {
namespace {

struct Feature {
  std::string_view description;
  std::string_view names;  ///< With spaces between. A final `*` stands for any ending.
};

constexpr std::array<Feature, 9> features = {{
    {"convolution of tensors, or tensors of packed formats",
     "convolution2d* tensor_blockwise int4b_format uint4b_format metal_fp*"},
    {"ray tracing",
     "raytracing ray ray_data intersector intersection intersection_query intersection_result "
     "intersection_params intersection_function_table acceleration_structure "
     "instance_acceleration_structure primitive_acceleration_structure"},
    {"graphics stages",
     "vertex fragment mesh object object_data mesh_grid_properties patch_control_point interpolant "
     "topology dfdx dfdy fwidth discard_fragment vertex_id instance_id position rasterization_rate_map_data"},
    {"imageblocks", "imageblock* threadgroup_imageblock"},
    {"pixel data types",
     "r8unorm r8snorm r16unorm r16snorm rg8unorm rg8snorm rg16unorm rg16snorm rgba8unorm "
     "srgba8unorm rgba8snorm rgba16unorm rgba16snorm rgb10a2 rg11b10f rgb9e5"},
    {"function tables", "visible_function_table"},
    {"indirect command buffers",
     "command_buffer compute_command render_command compute_pipeline_state render_pipeline_state"},
    {"per-thread inputs from a stage descriptor", "stage_in"},
    {"depth, multisampled or sparse textures",
     "texture2d_ms* depth2d* depthcube* sample_compare gather_compare sparse_*"},
}};

bool is_listed(std::string_view word, std::string_view list) {
  return !word.empty() && std::ranges::any_of(split(list, ' '), [&](std::string_view entry) {
    return entry.ends_with('*') ? word.starts_with(entry.substr(0, entry.size() - 1))
                                : word == entry;
  });
}

}  // namespace

std::optional<std::string> refusal_of_name(std::string_view name) {
  for (const Feature& feature : features)
    if (is_listed(name, feature.names))
      return formatted("Iron does not support {} ('{}')", feature.description, name);
  return std::nullopt;
}

}  // namespace iron::metal
