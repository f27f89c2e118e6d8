#include "runtime/generated_cache.h"

#include <algorithm>
#include <list>
#include <mutex>

#include "compiler/ir/text/print.h"
#include "runtime/specializing_program.h"
#include "support/hash.h"
#include "support/text.h"

namespace iron::device {
namespace {

constexpr std::size_t max_cached_sources = 128;

struct CachedSource {
  std::weak_ptr<Backend> backend;
  std::string key;
  std::shared_ptr<const Generated> generated;
};

// The trace stands for the kernel, whose body may read any of the host's state. The variables are
// those that a backend reads each time that it generates.
std::string source_key(const Specialization& specialization) {
  return digest(
      {ir::print(*specialization.traced),
       formatted("{} {} {}", to_string(specialization.group), specialization.partial_groups,
                 static_cast<int>(specialization.passes.role)),
       environment("IRON_CUDA_ARCH"), environment("IRON_CUDA_DEPENDENT_LAUNCH"),
       environment("IRON_CUDA_THROUGH_MSL"), environment("IRON_CUDA_SPECIALIZE")});
}

std::shared_ptr<const Generated> generate_cached(const std::shared_ptr<Backend>& backend,
                                                 const Specialization& specialization) {
  static std::mutex mutex;
  static std::list<CachedSource> recent;  // The latest first
  const std::string key = source_key(specialization);

  std::unique_lock lock(mutex);
  std::erase_if(recent, [](const CachedSource& one) { return one.backend.expired(); });
  const auto found = std::ranges::find_if(recent, [&](const CachedSource& one) {
    return one.key == key && one.backend.lock() == backend;
  });
  if (found != recent.end()) {
    recent.splice(recent.begin(), recent, found);
    return found->generated;
  }
  lock.unlock();
  auto generated = std::make_shared<const Generated>(backend->generate(specialization));
  lock.lock();
  recent.push_front({backend, key, generated});
  if (recent.size() > max_cached_sources) recent.pop_back();
  return generated;
}

}  // namespace

std::shared_ptr<const Program> compile_cached(const std::shared_ptr<Backend>& backend,
                                              const TracedKernel& traced, const Grid& grid,
                                              detail::PlanRole role) {
  Specialization specialization = specialize(traced, grid);
  specialization.passes.role = role;
  if (backend->specializes()) specialization.example = passes::usual_launch(*traced.function);
  return load_specialized(backend, specialization, *generate_cached(backend, specialization));
}

}  // namespace iron::device
