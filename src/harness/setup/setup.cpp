#include <iron/measure/protocol.h>

#include <algorithm>

#include "harness/setup/setup_data.h"
#include "runtime/backend.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron {
namespace detail {

const BufferSource* find_buffer(const std::vector<BufferSource>& buffers, std::string_view name) {
  const auto found = std::ranges::find(buffers, name, &BufferSource::name);
  return found == buffers.end() ? nullptr : &*found;
}

std::size_t total_bytes(const SetupData& setup) {
  std::size_t bytes = 0;
  for (const auto* buffers : {&setup.buffers, &setup.expected}) {
    for (const BufferSource& buffer : *buffers) bytes += buffer.size_bytes();
  }
  return bytes;
}

std::string shape_of(const SetupData& setup) {
  if (!setup.shape.empty()) return setup.shape;
  std::size_t longest = 0;
  for (const auto* buffers : {&setup.buffers, &setup.expected}) {
    for (const BufferSource& buffer : *buffers) longest = std::max(longest, buffer.size());
  }
  return formatted("{}", longest);
}

SetupState::SetupState(const Kernel& kernel) : data_(std::make_unique<SetupData>()) {
  add_launch(kernel);
}
SetupState::SetupState(const SetupState& other)
    : data_(std::make_unique<SetupData>(other.data())) {}
SetupState::SetupState(SetupState&& other) noexcept = default;
SetupState::~SetupState() = default;

SetupState& SetupState::operator=(SetupState other) noexcept {
  data_.swap(other.data_);
  return *this;
}

const SetupData& SetupState::data() const {
  if (!data_)
    throw usage_error("this setup was consumed by an earlier call: use the one that it returned");
  return *data_;
}

SetupData& SetupState::edit() {
  data();
  return *data_;
}

void SetupState::add_launch(const Kernel& kernel) { edit().launches.push_back({kernel}); }

void SetupState::set_constant(const Key& key, ConstValue value) {
  edit().launches.back().constants.set(key.text(), value);
}

void SetupState::set_constant(const Key& key, std::initializer_list<ConstValue> values) {
  std::size_t index = 0;
  for (const ConstValue value : values)
    set_constant(formatted("{}[{}]", key.text(), index++), value);
}

void SetupState::set_constants(const Constants& constants) {
  for (const auto& [name, value] : constants.entries()) set_constant(name, value);
}

void SetupState::set_grid(const Grid& grid) {
  edit().launches.back().grid = [grid](const Constants& /*constants*/) { return grid; };
}

void SetupState::set_grid(GridFunction function, std::shared_ptr<const void> closure) {
  edit().launches.back().grid = [function,
                                 closure = std::move(closure)](const Constants& constants) {
    return function(closure.get(), constants);
  };
}

void SetupState::add_view(const Key& key, const Key& buffer, std::size_t byte_offset,
                          std::optional<std::size_t> byte_length) {
  edit().launches.back().views[key.text()] = {
      .buffer = buffer.text(), .byte_offset = byte_offset, .byte_length = byte_length};
}

void SetupState::set_tensor(const Key& key, const Key& buffer,
                            std::initializer_list<std::size_t> shape) {
  edit().launches.back().views[key.text()] = {.buffer = buffer.text(), .shape = shape};
}

void SetupState::set_threadgroup_memory(const Key& key, std::size_t bytes) {
  edit().launches.back().threadgroup_memory[key.text()] = {checked_bytes(bytes, u8)};
}

void SetupState::set_texture(const Key& key, const Key& buffer, std::size_t width,
                             std::size_t height, std::size_t slices) {
  edit().launches.back().textures[key.text()] = {buffer.text(), 0, width, height, slices};
}

void SetupState::set_sampler(const Key& key, const Sampler& sampler) {
  edit().launches.back().samplers[key.text()] = sampler;
}

void SetupState::allow(FindingKind kind) { edit().allowed.push_back(kind); }

void SetupState::allow_weak_check() { edit().allows_weak_check = true; }

void SetupState::skip_on(std::string_view device) {
  edit().skipped_on.emplace(device::kind_of_device(device));
}

void SetupState::set_tolerance(double tolerance) { edit().tolerance = {tolerance}; }

void SetupState::set_tolerance(double relative, double absolute) {
  edit().tolerance = {relative, absolute};
}

void SetupState::set_shape(std::initializer_list<std::size_t> sizes) {
  std::vector<std::string> parts;
  for (const std::size_t size : sizes) parts.push_back(formatted("{}", size));
  edit().shape = join(parts, "x");
}

void SetupState::add_buffer(const BufferSource& buffer) {
  if (find_buffer(data().buffers, buffer.name()) != nullptr)
    throw usage_error("there are two buffers named '{}'", buffer.name());
  edit().buffers.push_back(buffer);
}

void SetupState::add_bench_buffer(const BenchBuffer& buffer) {
  add_buffer(buffer);
  if (buffer.is_output()) edit().outputs.insert(buffer.name());
}

void SetupState::set_reference(const SetupData& reference) {
  add_rival(reference_name, reference, true);
}

void SetupState::add_rival(std::string_view name, const SetupData& rival, bool shares_launch) {
  if (name.empty()) throw usage_error("a rival needs a name");
  if (name == events::own_implementation || name == events::other_checkout) {
    throw usage_error("a rival cannot be named '{}', which stands for the bench's own kernel{}",
                      name, name == events::other_checkout ? " in another checkout" : "");
  }
  if (std::ranges::count(data().rivals, name, &Rival::name) > 0)
    throw usage_error("there are two rivals named '{}'", name);
  if (!rival.rivals.empty())
    throw usage_error("the rival '{}' has rivals of its own: add them to the bench", name);
  edit().rivals.push_back({std::string(name), std::make_shared<SetupData>(rival), shares_launch});
}

void SetupState::add_rival(std::string_view name, const HostCallback& callback) {
  SetupData rival;
  rival.callback = callback;
  add_rival(name, rival, false);
}

void SetupState::set_baseline(std::string_view name) { edit().baseline = name; }

void SetupState::set_policy(std::string_view key, const PolicyText& value) {
  measure::Protocol().set(key, value.text);
  edit().policies.emplace_back(key, value.text);
}

void SetupState::set_cases(std::size_t count) {
  if (count == 0) throw usage_error("a property test needs at least one case");
  edit().cases = count;
}

void SetupState::add_expected(const TestBuffer& buffer) {
  if (find_buffer(data().expected, buffer.name()) != nullptr)
    throw usage_error("the buffer '{}' is expected twice", buffer.name());
  edit().expected.push_back(buffer);
}

void SetupState::set_bytes_moved(std::uint64_t bytes) { edit().bytes_moved = bytes; }

void SetupState::set_flops(std::uint64_t flops) { edit().flops = flops; }

void SetupState::set_iterations(unsigned warmup, unsigned samples) {
  set_policy("warmup_iters", warmup);
  set_policy("bench_iters", std::max(samples, 1U));
}

}  // namespace detail

std::uint64_t BenchSetup::bytes_moved() const {
  std::uint64_t total = 0;
  for (const BufferSource& buffer : data().buffers) total += buffer.size_bytes();
  return data().bytes_moved.value_or(total);
}

std::uint64_t BenchSetup::buffer_bytes(const Key& name) const {
  const BufferSource* buffer = detail::find_buffer(data().buffers, name.text());
  if (buffer == nullptr) throw usage_error("this bench has no buffer named '{}'", name.text());
  return buffer->size_bytes();
}

}  // namespace iron
