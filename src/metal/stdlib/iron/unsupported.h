// The parts of Metal that Iron lacks. They are declared so that a use is refused by name.
#pragma once

#include "access.h"

#define __IRON_UNSUPPORTED(feature) __attribute__((unavailable("Iron does not support " feature)))

namespace metal {

#define __IRON_REFUSED_TEXTURE(name)                                                           \
  template <class T, access = access::sample, memory_coherence = memory_coherence_threadgroup> \
  struct __IRON_UNSUPPORTED("textures other than texture2d") name {};

#define __IRON_REFUSED_TEMPLATE(name, feature) \
  template <class...>                          \
  struct __IRON_UNSUPPORTED(feature) name {};

#define __IRON_REFUSED_CLASS(name, feature) \
  struct __IRON_UNSUPPORTED(feature) name {};

#define __IRON_REFUSED_FUNCTION(name, feature) \
  template <class... A>                        \
  float name(A...) __IRON_UNSUPPORTED(feature);

__IRON_REFUSED_TEXTURE(texture1d)
__IRON_REFUSED_TEXTURE(texture1d_array)
__IRON_REFUSED_TEXTURE(texture2d_array)
__IRON_REFUSED_TEXTURE(texture2d_ms)
__IRON_REFUSED_TEXTURE(texture2d_ms_array)
__IRON_REFUSED_TEXTURE(texture3d)
__IRON_REFUSED_TEXTURE(texturecube)
__IRON_REFUSED_TEXTURE(texturecube_array)
__IRON_REFUSED_TEXTURE(texture_buffer)
__IRON_REFUSED_TEXTURE(depth2d)
__IRON_REFUSED_TEXTURE(depth2d_array)
__IRON_REFUSED_TEXTURE(depth2d_ms)
__IRON_REFUSED_TEXTURE(depth2d_ms_array)
__IRON_REFUSED_TEXTURE(depthcube)
__IRON_REFUSED_TEXTURE(depthcube_array)

__IRON_REFUSED_TEMPLATE(r8unorm, "pixel data types")
__IRON_REFUSED_TEMPLATE(r8snorm, "pixel data types")
__IRON_REFUSED_TEMPLATE(r16unorm, "pixel data types")
__IRON_REFUSED_TEMPLATE(r16snorm, "pixel data types")
__IRON_REFUSED_TEMPLATE(rg8unorm, "pixel data types")
__IRON_REFUSED_TEMPLATE(rg8snorm, "pixel data types")
__IRON_REFUSED_TEMPLATE(rg16unorm, "pixel data types")
__IRON_REFUSED_TEMPLATE(rg16snorm, "pixel data types")
__IRON_REFUSED_TEMPLATE(rgba8unorm, "pixel data types")
__IRON_REFUSED_TEMPLATE(srgba8unorm, "pixel data types")
__IRON_REFUSED_TEMPLATE(rgba8snorm, "pixel data types")
__IRON_REFUSED_TEMPLATE(rgba16unorm, "pixel data types")
__IRON_REFUSED_TEMPLATE(rgba16snorm, "pixel data types")
__IRON_REFUSED_TEMPLATE(rgb10a2, "pixel data types")
__IRON_REFUSED_TEMPLATE(rg11b10f, "pixel data types")
__IRON_REFUSED_TEMPLATE(rgb9e5, "pixel data types")

__IRON_REFUSED_TEMPLATE(imageblock, "imageblocks")
__IRON_REFUSED_TEMPLATE(visible_function_table, "function tables")
__IRON_REFUSED_TEMPLATE(interpolant, "graphics stages")
__IRON_REFUSED_TEMPLATE(patch_control_point, "graphics stages")

__IRON_REFUSED_CLASS(command_buffer, "indirect command buffers")
__IRON_REFUSED_CLASS(compute_command, "indirect command buffers")
__IRON_REFUSED_CLASS(render_command, "indirect command buffers")
__IRON_REFUSED_CLASS(compute_pipeline_state, "indirect command buffers")
__IRON_REFUSED_CLASS(render_pipeline_state, "indirect command buffers")
__IRON_REFUSED_CLASS(mesh_grid_properties, "graphics stages")
__IRON_REFUSED_CLASS(rasterization_rate_map_data, "graphics stages")

__IRON_REFUSED_FUNCTION(dfdx, "graphics stages")
__IRON_REFUSED_FUNCTION(dfdy, "graphics stages")
__IRON_REFUSED_FUNCTION(fwidth, "graphics stages")
__IRON_REFUSED_FUNCTION(discard_fragment, "graphics stages")

namespace raytracing {

__IRON_REFUSED_CLASS(ray, "ray tracing")
__IRON_REFUSED_CLASS(instancing, "ray tracing")
__IRON_REFUSED_CLASS(triangle_data, "ray tracing")
__IRON_REFUSED_CLASS(instance_acceleration_structure, "ray tracing")
__IRON_REFUSED_CLASS(primitive_acceleration_structure, "ray tracing")
__IRON_REFUSED_TEMPLATE(acceleration_structure, "ray tracing")
__IRON_REFUSED_TEMPLATE(intersector, "ray tracing")
__IRON_REFUSED_TEMPLATE(intersection_query, "ray tracing")
__IRON_REFUSED_TEMPLATE(intersection_result, "ray tracing")
__IRON_REFUSED_TEMPLATE(intersection_function_table, "ray tracing")

}  // namespace raytracing

}  // namespace metal
