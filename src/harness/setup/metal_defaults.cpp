#include "harness/setup/metal_defaults.h"

namespace iron::harness {

detail::MetalSource with_defaults(detail::MetalSource source, const events::Request& request) {
  source.include.insert(source.include.end(), request.include.begin(), request.include.end());
  source.defines.insert(source.defines.begin(), request.defines.begin(), request.defines.end());
  source.fast_math = source.fast_math.value_or(request.fast_math);
  return source;
}

detail::SetupData with_metal_defaults(detail::SetupData setup, const events::Request& request) {
  for (detail::LaunchData& launch : setup.launches) {
    if (const detail::MetalSource* source = detail::Access::metal_source(launch.kernel))
      launch.kernel = detail::Access::make<Kernel>(with_defaults(*source, request));
  }
  for (detail::Rival& rival : setup.rivals)
    rival.setup = std::make_shared<detail::SetupData>(with_metal_defaults(*rival.setup, request));
  return setup;
}

}  // namespace iron::harness
