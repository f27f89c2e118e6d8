#include "runtime/sim/host_kernel.h"

#include <cstdio>

#include "runtime/host/thread_pool.h"
#include "runtime/sim/worker.h"
#include "support/errors.h"

namespace iron::device::sim {
namespace {

std::shared_ptr<const Image> load(SharedLibrary library, abi::MetalKernel reflection,
                                  std::shared_ptr<const CodeStore> store) {
  host::Image described =
      host::parse_image({library.get<const char*>(host::image_symbol),
                         *library.get<const std::uint64_t*>(host::image_size_symbol)});
  const auto entry = library.get<host::Entry>(host::entry_symbol);
  const auto* tables =
      described.is_checked ? library.get<std::byte* const*>(host::tables_symbol) : nullptr;
  return std::make_shared<const Image>(Image{std::move(described), std::move(library),
                                             std::move(reflection), entry, tables,
                                             std::move(store)});
}

std::vector<WorkerResult> attempt(Launch& launch) {
  const unsigned workers = launch.begin_attempt();
  std::vector<WorkerResult> results(workers);
  const auto work = [&](unsigned number) {
    try {
      results[number] = Worker(launch, number).run();
    } catch (...) {
      results[number].failure = std::current_exception();
    }
    if (results[number].failure) launch.stop();
  };
  run_on_threads(workers, Task(work));
  launch.options().throw_if_interrupted();
  return results;
}

// Returns false if the attempt has to be made again. A worker that stopped for another's sake says
// `Restart` too, so a real failure outranks that.
bool conclude(const std::vector<WorkerResult>& results, Outcome& outcome) {
  bool restarts = false;
  for (const WorkerResult& result : results) {
    try {
      if (result.failure) std::rethrow_exception(result.failure);
    } catch (const Restart&) {
      restarts = true;
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::assertion && error.kind() != Error::Kind::timeout) throw;
      outcome.failure = error;
    }
  }
  return outcome.failure || !restarts;
}

std::vector<Fault> limit_faults(const Image& image, Dim3 group, const Bindings& bindings) {
  std::vector<ThreadgroupVariable> variables;
  for (const host::Region& region : image.regions) {
    if (region.kind == host::Region::Kind::threadgroup)
      variables.push_back({region.name, region.bytes});
  }
  std::vector<Fault> faults;
  for (const std::string& sentence : bindings.exceeded({}, group, variables))
    faults.push_back(
        {FindingKind::limit, static_cast<std::uint32_t>(faults.size()), {0, sentence}});
  for (std::size_t i = 0; i < bindings.size(); ++i) {
    if (bindings[i].threadgroup_length == 0 || bindings[i].threadgroup_length == bindings[i].bytes)
      continue;
    faults.push_back(
        {FindingKind::threadgroup_length,
         static_cast<std::uint32_t>(faults.size()),
         {0,
          formatted(
              "'{}' is given {} bytes of threadgroup memory, and Metal takes only a multiple of 16",
              image.reflection.parameters[i].name, bindings[i].bytes)}});
  }
  return faults;
}

}  // namespace

HostKernel::HostKernel(SharedLibrary library, abi::MetalKernel reflection,
                       std::shared_ptr<const CodeStore> store)
    : image_(load(std::move(library), std::move(reflection), std::move(store))) {}

const abi::MetalKernel& HostKernel::reflection() const { return image_->reflection; }

const std::vector<abi::host::Site>& HostKernel::sites() const { return image_->sites; }

bool HostKernel::follows_pointers() const { return image_->follows_pointers; }

bool HostKernel::stores_pointers() const { return image_->stores_pointers; }

std::size_t HostKernel::static_threadgroup_bytes() const { return image_->threadgroup_bytes; }

Outcome HostKernel::launch(const Grid& grid, const HostArguments& arguments,
                           const Options& options) const {
  std::vector<Fault> faults = limit_faults(*image_, grid.group_size(), arguments);
  Launch launch(*image_, grid, arguments, options);
  Outcome outcome;
  std::vector<WorkerResult> results = attempt(launch);
  while (!conclude(results, outcome) || launch.turn_to_contested()) results = attempt(launch);

  std::map<std::uint64_t, std::string> logs;
  for (WorkerResult& result : results) {
    faults.insert(faults.end(), result.faults.begin(), result.faults.end());
    logs.merge(result.logs);
    if (options.footprint != nullptr) options.footprint->merge(result.footprint);
  }
  for (const auto& [rank, text] : logs) std::fwrite(text.data(), 1, text.size(), stdout);
  if (!logs.empty()) std::fflush(stdout);
  if (image_->is_checked)
    outcome.findings = findings_of(std::move(faults), image_->sites, *image_->store, options);
  return outcome;
}

std::vector<Finding> HostKernel::check_limits(Dim3 group, const HostArguments& arguments,
                                              const Options& options) const {
  return findings_of(limit_faults(*image_, group, arguments), image_->sites, *image_->store,
                     options);
}

}  // namespace iron::device::sim
