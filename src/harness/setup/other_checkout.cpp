#include "harness/setup/other_checkout.h"

#include "harness/setup/metal_defaults.h"
#include "harness/setup/tuning_context.h"
#include "support/files.h"
#include "support/scoped_value.h"
#include "support/shared_library.h"

namespace iron::harness {
namespace {

// A project's code runs in its root, where it may read files of its own.
class Visit {
 public:
  explicit Visit(const Path& folder) { std::filesystem::current_path(folder); }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() {
    std::error_code gone;
    std::filesystem::current_path(home_, gone);
  }

 private:
  Path home_ = std::filesystem::current_path();
};

template <class Source>
Kernel rooted(Source source, const Path& root) {
  source.file = root / source.file;
  for (std::string& folder : source.include) folder = root / folder;
  return detail::Access::make<Kernel>(std::move(source));
}

}  // namespace

void load_other_checkout(const events::Request& request) {
  const Visit visit(request.against_root);
  const auto binding = request.against_has_own_libraries ? SharedLibrary::Binding::own_first
                                                         : SharedLibrary::Binding::program_first;
  // Never unloaded: the registry keeps objects whose code is in it.
  [[maybe_unused]] static const auto* const library =
      new SharedLibrary({request.against_library}, binding);
}

detail::SetupData earlier_setup(const Job& job, Sweep& point, const events::Request& request) {
  const Visit visit(request.against_root);
  const events::Request theirs = events::parse_request(request.against_request);
  const ScopedValue winners(tuning_file(), theirs.tuning_file);
  detail::SetupData setup = detail::Access::data(point.set_up(*job.earlier, job.dtype));
  setup.rivals.clear();
  setup.tolerance.reset();  // This checkout's is the one that counts.
  setup = with_metal_defaults(std::move(setup), theirs);
  for (detail::LaunchData& launch : setup.launches) {
    if (const detail::MetalSource* metal = detail::Access::metal_source(launch.kernel)) {
      launch.kernel = rooted(*metal, request.against_root);
    } else if (const detail::CudaSource* cuda = detail::Access::cuda_source(launch.kernel)) {
      launch.kernel = rooted(*cuda, request.against_root);
    }
  }
  return setup;
}

}  // namespace iron::harness
