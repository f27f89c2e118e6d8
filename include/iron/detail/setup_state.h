#pragma once

#include <iron/buffers.h>
#include <iron/device.h>
#include <iron/grid.h>
#include <iron/host_call.h>
#include <iron/kernel.h>

#include <cstdint>
#include <memory>
#include <utility>

namespace iron::detail {

struct SetupData;

// A policy's value, from a word, a number or a `bool`.
struct PolicyText {
  PolicyText(const char* word) : text(word) {}
  PolicyText(std::string word) : text(std::move(word)) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  PolicyText(Number number) : text(ConstValue(number).to_string()) {
    if constexpr (std::is_same_v<Number, bool>) text = number ? "true" : "false";
  }

  std::string text;
};

// The state behind both kinds of setup, kept out of the headers.
class IRON_API SetupState {
 public:
  using GridFunction = Grid (*)(const void* closure, const Constants& constants);

  explicit SetupState(const Kernel& kernel);
  SetupState(const SetupState& other);
  SetupState(SetupState&& other) noexcept;
  SetupState& operator=(SetupState other) noexcept;
  ~SetupState();

  void add_launch(const Kernel& kernel);
  void set_constant(const Key& key, ConstValue value);
  void set_constant(const Key& key, std::initializer_list<ConstValue> values);
  void set_constants(const Constants& constants);
  void set_grid(const Grid& grid);
  void set_grid(GridFunction function, std::shared_ptr<const void> closure);
  void add_view(const Key& key, const Key& buffer, std::size_t byte_offset,
                std::optional<std::size_t> byte_length);
  void set_tensor(const Key& key, const Key& buffer, std::initializer_list<std::size_t> shape);
  void set_threadgroup_memory(const Key& key, std::size_t bytes);
  void set_texture(const Key& key, const Key& buffer, std::size_t width, std::size_t height,
                   std::size_t slices);
  void set_sampler(const Key& key, const Sampler& sampler);
  void allow(FindingKind kind);
  void allow_weak_check();
  void skip_on(std::string_view device);
  void set_tolerance(double tolerance);
  void set_tolerance(double relative, double absolute);
  void set_shape(std::initializer_list<std::size_t> sizes);
  void add_buffer(const BufferSource& buffer);
  void add_bench_buffer(const BenchBuffer& buffer);
  void set_reference(const SetupData& reference);
  void add_rival(std::string_view name, const SetupData& rival, bool shares_launch);
  void add_rival(std::string_view name, const HostCallback& callback);
  void set_baseline(std::string_view name);
  void set_policy(std::string_view key, const PolicyText& value);
  void set_cases(std::size_t count);
  void add_expected(const TestBuffer& buffer);
  void set_bytes_moved(std::uint64_t bytes);
  void set_flops(std::uint64_t flops);
  void set_iterations(unsigned warmup, unsigned samples);

  const SetupData& data() const;

 private:
  SetupData& edit();

  std::unique_ptr<SetupData> data_;
};

}  // namespace iron::detail
