// `iron run`: one launch of a kernel in a file, in this process.
#include <iron/detail/embedding.h>

#include <algorithm>

#include "harness/commands.h"
#include "harness/job/job_run.h"
#include "harness/job/output.h"
#include "harness/run/given_array.h"
#include "harness/setup/flags.h"
#include "harness/setup/metal_defaults.h"
#include "harness/workload/binding.h"
#include "harness/workload/packing.h"
#include "measure/records/exit_status.h"
#include "support/errors.h"
#include "support/numbers.h"
#include "support/parse.h"
#include "support/user_files.h"

namespace iron::runner {
namespace {

using Kind = Slot::Kind;

// A group that is too large for Metal is a finding, unless it is too large to be meant.
bool is_past_metal_limit(Dim3 group) {
  constexpr std::uint64_t absurd = 1 << 20;
  return std::max({group.x, group.y, group.z}) <= absurd && group.volume() > max_group_size;
}

Grid grid_of(const requests::Run& request, Dim3 group) {
  return request.threads.empty() ? Grid::groups(dim3_of(request.groups), group)
                                 : Grid::threads(dim3_of(request.threads), group);
}

Error missing(const Signature& signature, const Slot& slot) {
  std::string flag = formatted("--buffer {}=FILE.npy", slot.name);
  if (slot.kind == Kind::texture) flag = formatted("--texture {}=FILE.npy", slot.name);
  if (slot.kind == Kind::sampler) flag = formatted("--sampler {}=nearest", slot.name);
  if (slot.kind == Kind::threadgroup) flag = formatted("--threadgroup-memory {}=BYTES", slot.index);
  if (const auto parts = part_names(slot);
      slot.kind == Kind::buffer && slot.is_reference && !parts.empty())
    flag += formatted(" or --constant {}=VALUE", parts.front());
  return usage_error("{} needs its parameter '{}' (`{}`, index {}): add {}", signature.name,
                     slot.name, slot.type, slot.index, flag);
}

class SingleLaunch {
 public:
  SingleLaunch(const requests::Run& request, std::shared_ptr<device::Backend> backend)
      : request_(&request),
        backend_(std::move(backend)),
        launch_{detail::Access::make<Kernel>(with_defaults(
                    {request.kernel.file, request.kernel.name}, request.kernel.options)),
                constants_of(request.kernel.constants)},
        group_(dim3_of(request.group_size)) {
    // The rest of the grid is checked in either case.
    const bool is_finding = backend_->info().name == "sim" && is_past_metal_limit(group_);
    const Grid grid = grid_of(request, is_finding ? 1 : group_);
    if (!is_finding) grid_ = grid;
    const Dim3 count = dim3_of(request.threads.empty() ? request.groups : request.threads);
    subject_ = {request.kernel.name, "", backend_->info().name,
                to_string(request.threads.empty()
                              ? Dim3(count.x * group_.x, count.y * group_.y, count.z * group_.z)
                              : count)};
    backend_->set_checks(checks_of(request.seed, request.allowed, request.baseline)
                             .timeout(request.timeout_seconds));
    program_ =
        backend_->load_metal(*detail::Access::metal_source(launch_.kernel), launch_.constants);
    signature_ = signature_of(*program_);
    for (const auto* flags :
         {&request.buffers, &request.textures, &request.samplers, &request.expects})
      for (const std::string& flag : *flags) signature_.name_member(flag.substr(0, flag.find('=')));
  }

  events::Test run() {
    read_flags();
    std::ranges::for_each(unknown_keys(signature_, launch_), [&](const auto& text) { warn(text); });
    const Bound bound = bind_arguments(signature_, launch_, buffers_, backend_);
    if (bound.missing) throw missing(signature_, *bound.missing);
    std::ranges::for_each(bound.warnings, [&](const auto& text) { warn(text); });
    std::vector<std::pair<const GivenArray*, Path>> saves;
    for (const auto& [key, path] : assignments(request_->saves, "--save", "KEY=FILE.npy")) {
      saves.emplace_back(&array_for("--save", key), path);
      check_writable(path);
    }

    Verdict verdict(subject_);
    if (!launch(bound.arguments, verdict)) return verdict.record();
    for (const Expectation& expectation : expectations_)
      expectation.check({request_->tolerance}, backend_->info(), verdict);
    if (verdict.passed() && !request_->allows_weak_check) check_strength(verdict);
    for (const auto& [array, path] : saves) save(*array, path, backend_->info());
    return verdict.record();
  }

 private:
  void warn(const std::string& message) const { send(events::Warning{subject_, message}); }

  bool may_write(const Buffer& buffer) const {
    const auto writes = [&](const Slot& slot) {
      const auto bound = buffers_.find(name_of(&slot, std::to_string(slot.index)));
      return !slot.is_const && bound != buffers_.end() && bound->second.data() == buffer.data();
    };
    return std::ranges::any_of(signature_.slots, writes) ||
           std::ranges::any_of(signature_.members, writes);
  }

  void check_strength(Verdict& verdict) const {
    std::vector<std::string> reasons;
    for (const Expectation& expectation : expectations_) {
      if (may_write(expectation.buffer()))
        reasons.push_back(expectation.weakness({request_->tolerance}));
    }
    if (reasons.empty() && !expectations_.empty())
      reasons.emplace_back("it expects nothing that the kernel writes");
    std::erase(reasons, "");
    if (reasons.empty()) return;
    verdict.add_problem(
        formatted("this check is too weak: {}. If you mean that, add --allow-weak-check",
                  join(reasons, ", and ")));
  }

  // Returns whether the kernel ran to its end.
  bool launch(std::span<const Argument> arguments, Verdict& verdict) const {
    if (!grid_) {
      program_->check_limits(group_, arguments);
      verdict.report_findings(*backend_);
      if (!verdict.passed()) return false;
    }
    try {
      program_->submit(grid_ ? *grid_ : grid_of(*request_, group_), arguments, {});
      verdict.report_findings(*backend_);
      backend_->synchronize({});
    } catch (const Error& error) {
      const Error::Kind kind = error.kind();
      if (kind != Error::Kind::assertion && kind != Error::Kind::timeout &&
          kind != Error::Kind::fault)
        throw;
      verdict.report_findings(*backend_);
      verdict.add_problem(with_advice(error));
      return false;
    }
    return true;
  }

  // An index is a buffer's. Only its name stands for a texture.
  const Slot* slot_for(const std::string& key) const {
    const Slot* slot = signature_.find(Kind::buffer, key);
    return slot != nullptr || parse_natural(key) ? slot : signature_.find(Kind::texture, key);
  }

  static std::string name_of(const Slot* slot, const std::string& key) {
    return slot != nullptr && !slot->name.empty() ? slot->name : key;
  }

  std::string no_such(std::string_view what, const std::string& key) const {
    std::vector<std::string> names;
    for (const Slot& slot : signature_.slots) names.push_back(slot.name);
    std::erase(names, key);
    return formatted("{} has no {} '{}'{}", signature_.name, what, key, suggestion(key, names));
  }

  const GivenArray& array_for(std::string_view flag, const std::string& key) const {
    const Slot* slot = slot_for(key);
    const auto found = arrays_.find(name_of(slot, key));
    if (found != arrays_.end()) return found->second;
    if (slot == nullptr) throw usage_error("{}: {}", flag, no_such("buffer", key));
    throw usage_error("{}: no --buffer gives '{}'", flag, slot->name);
  }

  void check_dtype(const Slot& slot, const GivenArray& array) const {
    const std::optional<DType> dtype = array.dtype();
    if (slot.kind == Kind::buffer && (array.is_raw || slot.dtype == dtype)) return;
    const std::string held = dtype ? std::string(to_string(*dtype)) : array.header.type.name();
    const std::string mismatch = formatted("'{}' is `{}`, and the array holds {}", slot.name,
                                           slot.type, array.is_raw ? "raw bytes" : held);
    if (slot.kind == Kind::texture ? !dtype : !device::takes_elements(slot, dtype)) {
      throw usage_error("{}: to convert a file, write {}:FILE.npy", mismatch,
                        to_string(slot.dtype.value_or(f32)));
    }
    if (slot.kind == Kind::buffer && slot.dtype && size_of(*slot.dtype) > 1)
      warn(mismatch + ", whose bits it takes as they are");
  }

  void add_array(const Slot* slot, const std::string& key, const GivenArray& array) {
    const std::string name = name_of(slot, key);
    const bool is_set =
        slot != nullptr && !constants_for(signature_, *slot, launch_).entries().empty();
    if (is_set || !arrays_.emplace(name, array).second)
      throw usage_error("'{}' is given twice", name);
    buffers_.emplace(name, array.buffer);
    if (slot == nullptr) return;
    check_dtype(*slot, array);
    if (slot->rank) launch_.views[name] = {.buffer = name, .shape = array.header.shape};
    if (slot->kind != Kind::texture) return;
    const TextureView texture =
        detail::texture_of_shape(array.buffer, array.header.shape, device::axes_of(*slot));
    launch_.textures[name] = {name, 0, texture.width(), texture.height(), texture.slices()};
  }

  // Reads "OTHER", and then perhaps "+OFFSET" and ":LENGTH".
  void add_view(const std::string& key, const std::string& whole) {
    const std::size_t colon = whole.find(':');
    const std::string text = whole.substr(0, colon);
    const auto length =
        colon == std::string::npos ? std::nullopt : parse_natural(whole.substr(colon + 1));
    const std::size_t plus = text.find('+');
    const auto offset = parse_natural(plus == std::string::npos ? "0" : text.substr(plus + 1));
    if (!offset || (colon != std::string::npos && !length))
      throw usage_error("write @KEY or @KEY+BYTES, and then perhaps :LENGTH in bytes");
    const std::string other = name_of(slot_for(text.substr(0, plus)), text.substr(0, plus));
    if (!arrays_.contains(other) || launch_.views.contains(other))
      throw usage_error("no --buffer gives an array for '{}'", other);
    const Slot* slot = signature_.find(Kind::buffer, key);
    add_array(slot, key, arrays_.at(other));
    launch_.views[name_of(slot, key)] = {
        .buffer = other, .byte_offset = *offset, .byte_length = length};
    std::erase(spare_, other);
  }

  void add_expectation(const std::string& key, const Path& path) {
    const Slot* slot = slot_for(key);
    if (slot == nullptr) throw usage_error("{}", no_such("buffer", key));
    const std::string name = name_of(slot, key);
    npy::Array wanted(path);
    if (!arrays_.contains(name)) {
      add_array(slot, key, make_poisoned(wanted, slot->dtype, device::handle_of(backend_)));
      backend_->mark_unwritten(buffers_.at(name));
    }
    expectations_.emplace_back(name, arrays_.at(name), std::move(wanted), path);
  }

  // Calls `use` for each KEY=VALUE, and puts the flag before any error.
  template <class Use>
  static void for_each(const std::vector<std::string>& uses, std::string_view flag,
                       std::string_view form, const Use& use) {
    for (const auto& [key, value] : assignments(uses, flag, form)) {
      try {
        use(key, value);
      } catch (const Error& error) {
        throw Error(error.kind(), formatted("{} {}={}: {}", flag, key, value, error.what()));
      }
    }
  }

  void read_flags() {
    using Text = const std::string&;
    const Device device = device::handle_of(backend_);
    for_each(request_->buffers, "--buffer", "KEY=FILE.npy", [&](Text key, Text value) {
      if (value.starts_with('@')) return;
      const Slot* slot = slot_for(key);
      if (slot == nullptr) spare_.push_back(key);
      add_array(slot, key, make_array(name_of(slot, key), value, device));
    });
    for_each(request_->buffers, "--buffer", "KEY=FILE.npy", [&](Text key, Text value) {
      if (value.starts_with('@')) add_view(key, value.substr(1));
    });
    for (const std::string& key : spare_) warn(no_such("buffer", key));
    for_each(request_->textures, "--texture", "KEY=FILE.npy", [&](Text key, Text value) {
      const Slot* slot = signature_.find(Kind::texture, key);
      if (slot == nullptr) return warn(no_such("texture", key));
      add_array(slot, key, make_array(slot->name, value, device));
    });
    for_each(request_->samplers, "--sampler", "KEY=WORDS",
             [&](Text key, Text value) { launch_.samplers[key] = Sampler(value); });
    for_each(request_->threadgroup_memory, "--threadgroup-memory", "INDEX=BYTES",
             [&](Text key, Text value) {
               const auto bytes = parse_natural(value);
               if (!bytes) throw usage_error("the length is a number of bytes");
               launch_.threadgroup_memory[key] = {checked_bytes(*bytes, u8)};
             });
    for_each(request_->expects, "--expect", "KEY=FILE.npy",
             [&](Text key, Text value) { add_expectation(key, value); });
  }

  const requests::Run* request_;
  std::shared_ptr<device::Backend> backend_;
  detail::LaunchData launch_;
  Dim3 group_;
  std::optional<Grid> grid_;  // Absent if the group is past the limit.
  events::Subject subject_;
  std::shared_ptr<const device::MetalProgram> program_;
  Signature signature_;
  std::map<std::string, GivenArray> arrays_;
  Buffers buffers_;
  std::vector<std::string> spare_;  // The keys of arrays that are no parameter's, and have no view.
  std::vector<Expectation> expectations_;
};

}  // namespace

int launch_once(const requests::Run& request) {
  measure::check_tolerance({request.tolerance});
  if (request.devices.size() > 1 || (!request.devices.empty() && request.devices[0] == "all"))
    throw usage_error("iron run takes one device");
  SingleLaunch launch(request,
                      device::open_backend(request.devices.empty() ? "sim" : request.devices[0]));
  send(events::Start{std::string(events::protocol_version), 1});
  const events::Test result = launch.run();
  send(result);
  send(
      events::Done{.test_passed = result.passed ? 1U : 0U, .test_failed = result.passed ? 0U : 1U});
  return result.passed ? events::exit_success : events::exit_failure;
}

}  // namespace iron::runner
