#include "runtime/sim/host_launcher.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "support/errors.h"

namespace iron::device {
namespace {

bool is_same_fault(const Finding& a, const Finding& b) {
  const auto place = [](const Remark& remark) {
    return std::tie(remark.file, remark.line, remark.column);
  };
  return a.kind == b.kind && a.finer_class == b.finer_class &&
         a.remark.message == b.remark.message && place(a.remark) == place(b.remark) &&
         place(a.other.value_or(a.remark)) == place(b.other.value_or(b.remark));
}

class HostMetalProgram : public MetalProgram {
 public:
  HostMetalProgram(HostLibrary compiled, std::shared_ptr<const CodeStore> store,
                   std::shared_ptr<HostLauncher> launcher)
      : MetalProgram(compiled.kernel, std::move(compiled.constants)),
        kernel_(std::move(compiled.library), std::move(compiled.kernel), std::move(store)),
        launcher_(std::move(launcher)) {}

  void launch(const Grid& grid, std::span<const Argument> arguments,
              Stream /*stream*/) const override {
    check_arguments(arguments);
    launcher_->launch(kernel_, grid, arguments);
  }

  void check_limits(Dim3 group, std::span<const Argument> arguments) const override {
    check_arguments(arguments);
    launcher_->check_limits(kernel_, group, arguments);
  }

 private:
  sim::HostKernel kernel_;
  std::shared_ptr<HostLauncher> launcher_;
};

}  // namespace

std::shared_ptr<const MetalProgram> load_on_host(const abi::MetalRequest& request,
                                                 const std::shared_ptr<const CodeStore>& store,
                                                 std::shared_ptr<HostLauncher> launcher) {
  if (request.kernel.empty()) throw usage_error("the kernel in {} needs a name", request.path);
  return std::make_shared<HostMetalProgram>(compile_for_host(request, *store), store,
                                            std::move(launcher));
}

HostLauncher::Call HostLauncher::prepare(const sim::HostKernel& kernel,
                                         std::span<const Argument> arguments) {
  sim::HostArguments bound{
      Bindings(kernel.reflection(), kernel.static_threadgroup_bytes(), arguments), {}};
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = 0; i < bound.size(); ++i)
    bound.unwritten.push_back(unwritten_at(bound[i].data));
  for (std::size_t i = 0; kernel.stores_pointers() && i < bound.size(); ++i) {
    const bool can_last = bound[i].data != nullptr && !bound[i].is_number;
    bound.addresses.push_back(can_last
                                  ? addresses_.address_of({bound[i].data, bound[i].bytes, u8},
                                                          kernel.reflection().parameters[i].name)
                                  : 0);
  }
  if (kernel.follows_pointers()) bound.residents = addresses_.residents();
  for (sim::Resident& resident : bound.residents)
    resident.unwritten = unwritten_at(resident.view.data());
  return {std::move(bound), options_};
}

void HostLauncher::launch(const sim::HostKernel& kernel, const Grid& grid,
                          std::span<const Argument> arguments, sim::Footprint* footprint) {
  Call call = prepare(kernel, arguments);
  call.options.footprint = footprint;
  conclude(kernel.launch(grid, call.arguments, call.options));
}

void HostLauncher::conclude(sim::Outcome outcome) {
  keep(std::move(outcome.findings));
  if (outcome.failure) throw Error(*outcome.failure);
}

void HostLauncher::check_limits(const sim::HostKernel& kernel, Dim3 group,
                                std::span<const Argument> arguments) {
  const Call call = prepare(kernel, arguments);
  keep(kernel.check_limits(group, call.arguments, call.options));
}

// A launch in a loop would otherwise repeat its findings without end.
void HostLauncher::keep(std::vector<Finding> findings) {
  const std::scoped_lock lock(mutex_);
  for (Finding& finding : findings) {
    const auto earlier = std::ranges::find_if(
        findings_, [&](const Finding& known) { return is_same_fault(known, finding); });
    if (earlier == findings_.end()) {
      findings_.push_back(std::move(finding));
    } else {
      earlier->count += finding.count;
    }
  }
}

sim::Options HostLauncher::options() {
  const std::scoped_lock lock(mutex_);
  return options_;
}

void HostLauncher::set_checks(const Checks& checks) {
  const std::scoped_lock lock(mutex_);
  options_ = {checks.seed(), checks.allowed(), std::chrono::duration<double>(checks.timeout()),
              checks.known_fingerprints()};
}

void HostLauncher::limit_groups(std::uint64_t most, std::chrono::duration<double> time_for_each) {
  const std::scoped_lock lock(mutex_);
  options_.max_groups = most;
  options_.group_time_limit = time_for_each;
}

void HostLauncher::interrupt_on(const std::atomic<bool>* flag) {
  const std::scoped_lock lock(mutex_);
  options_.interruption = flag;
}

std::vector<Finding> HostLauncher::take_findings() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(findings_, {});
}

sim::Unwritten* HostLauncher::unwritten_at(const void* address) {
  const auto after = unwritten_.upper_bound(address);
  if (after == unwritten_.begin()) return nullptr;
  sim::Unwritten& map = std::prev(after)->second;
  return std::less<>()(static_cast<const std::byte*>(address), map.start + map.bytes.size())
             ? &map
             : nullptr;
}

void HostLauncher::mark_unwritten(const BufferView& allocation) {
  const std::scoped_lock lock(mutex_);
  unwritten_[allocation.data()] = {static_cast<const std::byte*>(allocation.data()),
                                   std::vector<std::uint8_t>(allocation.size_bytes(), 1)};
}

void HostLauncher::mark_written(const void* start, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (sim::Unwritten* map = unwritten_at(start))
    std::fill_n(map->bytes.begin() + (static_cast<const std::byte*>(start) - map->start), bytes, 0);
}

sim::Unwritten* HostLauncher::find_unwritten(const void* address) {
  const std::scoped_lock lock(mutex_);
  return unwritten_at(address);
}

void HostLauncher::forget(const void* allocation, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  unwritten_.erase(allocation);
  addresses_.forget(allocation, bytes);
}

std::uint64_t HostLauncher::address_of(const BufferView& view, std::string_view name) {
  const std::scoped_lock lock(mutex_);
  return addresses_.address_of(view, name);
}

}  // namespace iron::device
