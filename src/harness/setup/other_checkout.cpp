#include "harness/setup/other_checkout.h"

#include <fstream>

#include "harness/setup/metal_defaults.h"
#include "harness/setup/scoped_value.h"
#include "harness/setup/tuning_context.h"
#include "runtime/compile.h"
#include "support/checkouts.h"
#include "support/errors.h"
#include "support/mapped_file.h"
#include "support/shared_library.h"

namespace iron::runner {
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
  if constexpr (requires { source.links; }) {
    for (std::string& file : source.links) file = root / file;
    for (std::string& header : source.preincludes) {
      if (exists(root / header)) header = root / header;  // Or else it is in one of the folders.
    }
  }
  return detail::Access::make<Kernel>(std::move(source));
}

// `dlopen` knows a library by the name that it was given, and so gives both checkouts the first.
// Only Linux says what is loaded. Any setup may load more, but each library is compared only once.
void refuse_shared_libraries(const Path& own_root, const Path& other_root) {
  static std::set<Path> harmless;
  std::map<Path, std::set<Path>> loaded;  // By file name.
  std::ifstream mappings("/proc/self/maps");
  for (std::string line; std::getline(mappings, line);) {
    const Path file = line.substr(std::min(line.find('/'), line.size()));
    if (is_shared_library(file)) loaded[file.filename()].insert(file);
  }
  for (const auto& [name, files] : loaded) {
    const Path& file = *files.begin();
    if (files.size() > 1 || harmless.contains(file)) continue;
    for (const auto& other :
         {counterpart(file, own_root, other_root), counterpart(file, other_root, own_root)}) {
      if (!other || MappedFile(file).contents() == MappedFile(*other).contents()) continue;
      throw usage_error(
          "only {} is loaded, and may serve in place of {}: link it, or give dlopen an absolute path",
          file.string(), other->string());
    }
    harmless.insert(file);
  }
}

}  // namespace

void load_other_checkout(const requests::OtherCheckout& other) {
  const Visit visit(other.root);
  const auto binding = other.has_own_libraries ? SharedLibrary::Binding::own_first
                                               : SharedLibrary::Binding::program_first;
  // Never unloaded: the registry keeps objects whose code is in it.
  [[maybe_unused]] static const auto* const library = new SharedLibrary({other.library}, binding);
}

detail::SetupData earlier_setup(const KernelBench& bench, DType dtype, Sweep& point,
                                const requests::OtherCheckout& other) {
  const Visit visit(other.root);
  const ScopedValue winners(tuning_file(), other.project.tuning_file.string());
  detail::SetupData setup = detail::Access::data(point.set_up(bench, dtype));
  setup.rivals.clear();
  setup.tolerance.reset();  // This checkout's is the one that counts.
  setup = with_metal_defaults(std::move(setup), other.project.metal);
  for (detail::LaunchData& launch : setup.launches) {
    if (const detail::MetalSource* metal = detail::Access::metal_source(launch.kernel)) {
      launch.kernel = rooted(*metal, other.root);
    } else if (const detail::CudaSource* cuda = detail::Access::cuda_source(launch.kernel)) {
      launch.kernel = rooted(*cuda, other.root);
    }
  }
  return setup;
}

detail::SetupData traced_earlier_setup(const KernelBench& bench, DType dtype, Sweep& point,
                                       const requests::OtherCheckout& other) {
  detail::SetupData setup = earlier_setup(bench, dtype, point, other);
  const Path own_root = std::filesystem::current_path();
  const Visit visit(other.root);
  for (detail::LaunchData& launch : setup.launches) {
    if (launch.grid)
      launch.grid = [grid = launch.grid(launch.constants)](const Constants&) { return grid; };
    launch.traced = std::make_shared<device::TracedKernel>(
        device::trace_kernel(launch.kernel, launch.constants));
  }
  refuse_shared_libraries(own_root, other.root);
  return setup;
}

}  // namespace iron::runner
