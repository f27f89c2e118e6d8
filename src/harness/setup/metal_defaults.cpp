#include "harness/setup/metal_defaults.h"

namespace iron::runner {

detail::MetalSource with_defaults(detail::MetalSource source,
                                  const requests::MetalOptions& defaults) {
  source.include.insert(source.include.end(), defaults.include.begin(), defaults.include.end());
  source.defines.insert(source.defines.begin(), defaults.defines.begin(), defaults.defines.end());
  source.preincludes.insert(source.preincludes.begin(), defaults.preincludes.begin(),
                            defaults.preincludes.end());
  source.links.insert(source.links.end(), defaults.links.begin(), defaults.links.end());
  if (!source.fast_math) source.fast_math = defaults.fast_math;
  if (source.standard.empty()) source.standard = defaults.standard;
  return source;
}

detail::SetupData with_metal_defaults(detail::SetupData setup,
                                      const requests::MetalOptions& defaults) {
  for (detail::LaunchData& launch : setup.launches) {
    if (const detail::MetalSource* source = detail::Access::metal_source(launch.kernel))
      launch.kernel = detail::Access::make<Kernel>(with_defaults(*source, defaults));
  }
  for (detail::Rival& rival : setup.rivals)
    rival.setup = std::make_shared<detail::SetupData>(with_metal_defaults(*rival.setup, defaults));
  return setup;
}

}  // namespace iron::runner
