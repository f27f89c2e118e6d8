#include "harness/bench/workspace.h"

#include <algorithm>

#include "harness/bench/stale_elements.h"
#include "harness/job/verdict.h"
#include "harness/workload/transfer.h"
#include "support/process.h"

namespace iron::runner {
namespace {

// A pointer that is not const says little, and a callback nothing.
bool are_reads_known(const detail::SetupData& setup) {
  return !setup.callback && std::ranges::all_of(setup.launches, [](const auto& launch) {
    return detail::Access::metal_source(launch.kernel) == nullptr &&
           detail::Access::cuda_source(launch.kernel) == nullptr;
  });
}

}  // namespace

void launch_and_check(const Workload& workload, const events::Subject* subject) {
  workload.launch();
  Verdict verdict(subject != nullptr ? *subject : events::Subject());
  verdict.take_findings(workload.backend());
  if (subject != nullptr) verdict.send_findings();
  if (!verdict.passed()) throw Error(Error::Kind::finding, verdict.message());
  workload.backend().synchronize({});
}

bool is_fatal_exception() {
  try {
    throw;
  } catch (const Error& error) {
    return error.kind() == Error::Kind::fault;
  } catch (const Interrupted&) {
    return true;
  } catch (...) {
    return false;
  }
}

Workspace::Workspace(const Implementations& implementations, const events::Subject& subject,
                     Candidates candidates)
    : implementations_(&implementations), backend_(&implementations.own().workload->backend()) {
  const bool is_alone = implementations.all().size() == 1 && candidates == Candidates::none;
  for (const Implementation& implementation : implementations.all()) {
    const Access access = implementation.workload->access();
    for (const std::string& name : access.written) {
      if (!is_alone || access.read.contains(name)) remember(*implementation.workload, name);
    }
  }
  for (const Implementation& implementation : implementations.all())
    implementations.on_behalf_of(implementation.name, [&] { study(implementation, subject); });

  // One implementation's scratch space may be another's input.
  std::set<const void*> changed;
  for (const auto& [implementation, name] : changes_)
    changed.insert(implementation->workload->buffer(name).data());
  for (const Implementation& implementation : implementations.all()) {
    const Access access = implementation.workload->access();
    for (const std::string& name : access.read) {
      const void* address = implementation.workload->buffer(name).data();
      const auto original = originals_.find(address);
      if (changed.contains(address) && !access.written.contains(name) &&
          original != originals_.end())
        original->second.is_restored = true;
    }
  }
  reset();
}

void Workspace::admit(const Implementation& candidate) {
  reset();
  for (const std::string& name : candidate.workload->access().written)
    remember(*candidate.workload, name);
  study(candidate, {});
  reset();
}

void Workspace::remember(const Workload& workload, const std::string& name) {
  const Buffer& buffer = workload.buffer(name);
  const auto [entry, is_new] = originals_.try_emplace(buffer.data(), Original{buffer, {}});
  if (!is_new || workload.starts_as_zeros(name)) return;
  const Buffer copy = workload.device().buffer(buffer.size(), buffer.dtype());
  backend_->copy(copy.data(), buffer.data(), buffer.size_bytes());
  entry->second.copy = copy;
}

// A buffer that may be both read and written is watched, to see if it does change.
void Workspace::study(const Implementation& implementation, const events::Subject& subject) {
  const Workload& workload = *implementation.workload;
  const Access access = workload.access();
  const bool must_run = &implementation == &implementations_->own() ||
                        &implementation == &implementations_->baseline();
  reset();
  std::map<std::string, std::string> digests;
  for (const std::string& name : access.written) {
    if (access.read.contains(name)) {
      digests[name] = contents_digest(workload.buffer(name));
    } else {
      changes_.emplace(&implementation, name);
    }
  }
  try {
    launch_and_check(workload, must_run ? &subject : nullptr);
    std::set<std::string> outputs;  // Those that it most likely only writes.
    for (const auto& [name, before] : digests) {
      if (contents_digest(workload.buffer(name)) == before) continue;
      changes_.emplace(&implementation, name);
      if (!are_reads_known(workload.setup()) && workload.starts_as_zeros(name) &&
          implementations_->own().workload->setup().outputs.contains(name)) {
        outputs.insert(name);
      } else {
        mark_built_on(implementation, name);
      }
    }
    if (!outputs.empty()) look_for_reads(implementation, outputs);
  } catch (...) {
    if (must_run || is_fatal_exception()) throw;
    backend_->take_findings();
  }
}

// A launch has read an output if it adds to its last results, or else leaves stale ones alone.
void Workspace::look_for_reads(const Implementation& implementation,
                               const std::set<std::string>& outputs) {
  const Workload& workload = *implementation.workload;
  const auto launch_again = [&] {
    for (const auto& [reader, name] : built_on_) {
      if (reader == &implementation) put_back(originals_.at(workload.buffer(name).data()));
    }
    launch_and_check(workload, nullptr);
  };
  std::map<std::string, std::string> digests;
  for (const std::string& name : outputs) digests[name] = contents_digest(workload.buffer(name));
  launch_again();
  std::map<std::string, StaleElements> stale;
  for (const auto& [name, before] : digests) {
    if (contents_digest(workload.buffer(name)) == before) {
      stale.try_emplace(name, workload.buffer(name), backend_->info());
    } else {
      mark_built_on(implementation, name);
    }
  }
  if (!stale.empty()) launch_again();
  for (const auto& [name, elements] : stale) {
    if (elements.remain()) mark_built_on(implementation, name);
  }
}

void Workspace::mark_built_on(const Implementation& implementation, const std::string& name) {
  built_on_.emplace(&implementation, name);
  originals_.at(implementation.workload->buffer(name).data()).is_restored = true;
}

bool Workspace::works_in_place() const {
  return std::ranges::any_of(originals_,
                             [](const auto& entry) { return entry.second.is_restored; });
}

bool Workspace::builds_on(const Implementation& implementation, const std::string& buffer) const {
  return built_on_.contains({&implementation, buffer});
}

bool Workspace::changes(const Implementation& implementation, const std::string& buffer) const {
  return changes_.contains({&implementation, buffer});
}

bool Workspace::is_intact(const Buffer& buffer) const {
  const std::optional<Buffer>& copy = originals_.at(buffer.data()).copy;
  return !copy || contents_digest(*copy) == contents_digest(buffer);
}

void Workspace::put_back(const Original& original) const {
  const Buffer& buffer = original.buffer;
  if (original.copy)
    return backend_->copy(buffer.data(), original.copy->data(), buffer.size_bytes());
  backend_->clear(buffer.data(), buffer.size_bytes());
}

void Workspace::restore() const {
  for (const auto& [address, original] : originals_) {
    if (original.is_restored) put_back(original);
  }
}

void Workspace::reset() const {
  for (const auto& [address, original] : originals_) put_back(original);
}

void Workspace::load(std::uint64_t dataset) {
  if (dataset != dataset_) draw(dataset);
}

void Workspace::draw(std::uint64_t dataset) {
  dataset_ = dataset;
  std::set<const void*> loaded;
  for (const Implementation& implementation : implementations_->all()) {
    for (const BufferSource& source : implementation.workload->setup().buffers) {
      const Buffer& buffer = implementation.workload->buffer(source.name());
      if (source.is_zeros() || !loaded.insert(buffer.data()).second) continue;
      fill(buffer, detail::Access::for_dataset(source, dataset));
      const auto kept = originals_.find(buffer.data());
      if (kept == originals_.end()) continue;
      if (const std::optional<Buffer>& copy = kept->second.copy)
        backend_->copy(copy->data(), buffer.data(), buffer.size_bytes());
    }
  }
}

}  // namespace iron::runner
