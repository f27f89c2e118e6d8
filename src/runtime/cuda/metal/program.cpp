#include "runtime/cuda/metal/program.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "abi/ptx_code.h"
#include "runtime/msl/bindings.h"
#include "support/errors.h"

namespace iron::device::cuda {
namespace {

using abi::ptx::Launch;
using Kind = abi::MetalParameter::Kind;

constexpr std::size_t launch_words = sizeof(Launch) / sizeof(std::uint64_t);

std::uint64_t round_up(std::uint64_t size, std::uint64_t unit) {
  return (size + unit - 1) / unit * unit;
}

Launch launch_of(const Grid& grid) {
  Launch launch{};
  for (std::size_t i = 0; i < launch.axes.size(); ++i) {
    const auto groups = static_cast<std::uint32_t>(grid.group_count()[i]);
    const auto threads = static_cast<std::uint32_t>(grid.thread_count()[i]);
    const auto whole = static_cast<std::uint32_t>(grid.group_size()[i]);
    launch.axes[i] = {0, groups, threads, abi::ptx::side_of(whole),
                      abi::ptx::side_of(threads - ((groups - 1) * whole))};
  }
  return launch;
}

class PtxProgram : public MetalProgram {
 public:
  PtxProgram(CompiledMetal compiled, std::shared_ptr<const Context> context,
             std::shared_ptr<NumberPool> numbers, std::shared_ptr<const MetalLog> log)
      : MetalProgram(std::move(compiled.kernel), std::move(compiled.constants)),
        ptx_(std::move(compiled.code)),
        context_(std::move(context)),
        numbers_(std::move(numbers)),
        log_(std::move(log)),
        limits_{"this GPU", max_group_size, context_->gpu().attribute(Attribute::max_shared_bytes)},
        max_groups_(context_->gpu().max_groups()),
        function_(load(ptx_)),
        max_threads_(context_->attribute_of(function_.get(), function_max_threads)),
        static_bytes_(static_bytes_of(function_.get())) {}

  void check_limits(Dim3 group, std::span<const Argument> arguments) const override {
    bind(group, arguments);
  }

  void launch(const Grid& grid, std::span<const Argument> arguments, Stream stream) const override {
    const Bindings bindings = bind(grid.group_size(), arguments);
    const Dim3 groups = grid.group_count();
    if (groups.volume() == 0) return;
    std::vector<std::uint64_t> words(launch_words);
    for (std::size_t i = 0; i < bindings.size(); ++i)
      append_words(words, reflection().parameters[i], bindings[i]);
    Launch launch = launch_of(grid);
    if (log_) launch.log = std::bit_cast<std::uint64_t>(log_->address());

    const auto threads = static_cast<unsigned>(round_up(grid.group_size().volume(), simd_size));
    const auto shared_bytes = static_cast<unsigned>(bindings.threadgroup_bytes() - static_bytes_);
    Handle function = function_for(threads);
    void* parameter = words.data();
    const auto slice = [&](std::size_t axis, std::uint64_t first) {
      launch.axes[axis].first_group = static_cast<std::uint32_t>(first);
      return static_cast<unsigned>(std::min(max_groups_[axis], groups[axis] - first));
    };
    const Context::Scope scope(*context_);
    for (std::uint64_t z = 0; z < groups.z; z += max_groups_.z) {
      for (std::uint64_t y = 0; y < groups.y; y += max_groups_.y) {
        for (std::uint64_t x = 0; x < groups.x; x += max_groups_.x) {
          const std::array size{slice(0, x), slice(1, y), slice(2, z)};
          std::memcpy(parameter, &launch, sizeof launch);
          Driver::get().launch(function, size[0], size[1], size[2], threads, 1, 1, shared_bytes,
                               stream.native(), &parameter, nullptr);
        }
      }
    }
  }

 private:
  std::size_t static_bytes_of(Handle function) const {
    return round_up(context_->attribute_of(function, function_static_shared_bytes),
                    abi::ptx::shared_alignment);
  }

  std::shared_ptr<void> load(const std::string& ptx) const {
    std::shared_ptr<void> function =
        context_->load_function(ptx, abi::ptx::entry_symbol(reflection()));
    const Context::Scope scope(*context_);
    Driver::get().set_function_attribute(
        function.get(), function_max_dynamic_shared_bytes,
        static_cast<int>(limits_.threadgroup_bytes - static_bytes_of(function.get())));
    return function;
  }

  // The driver gives a thread all the registers that it can use. If a group of this size would not
  // have that many, the kernel is compiled again with fewer.
  Handle function_for(unsigned threads) const {
    if (threads <= max_threads_) return function_.get();
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<void>& function = for_large_groups_[threads];
    if (!function) {
      std::string ptx = ptx_;
      function = load(ptx.insert(ptx.find("\n{", ptx.find(".entry ")),
                                 formatted("\n.maxntid {}, 1, 1", threads)));
    }
    return function.get();
  }

  Bindings bind(Dim3 group, std::span<const Argument> arguments) const {
    check_arguments(arguments);
    Bindings bindings(reflection(), static_bytes_, arguments);
    bindings.require(limits_, group);
    return bindings;
  }

  void append_words(std::vector<std::uint64_t>& words, const abi::MetalParameter& parameter,
                    const Binding& binding) const {
    const std::size_t count = abi::ptx::words_of(parameter);
    if (count == 0) return;
    auto own = binding.words();
    if (parameter.kind == Kind::threadgroup) own[0] = binding.threadgroup_offset - static_bytes_;
    if (binding.is_number) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, binding.data, binding.bytes);
      own[0] = numbers_->address_of(bits);
    }
    words.insert(words.end(), own.begin(), own.begin() + static_cast<std::ptrdiff_t>(count));
  }

  std::string ptx_;
  std::shared_ptr<const Context> context_;
  std::shared_ptr<NumberPool> numbers_;
  std::shared_ptr<const MetalLog> log_;
  GroupLimits limits_;
  Dim3 max_groups_;
  std::shared_ptr<void> function_;
  std::size_t max_threads_;
  std::size_t static_bytes_;
  mutable std::mutex mutex_;
  mutable std::map<unsigned, std::shared_ptr<void>> for_large_groups_;
};

}  // namespace

std::shared_ptr<const MetalProgram> MetalRuntime::load(CompiledMetal compiled) {
  std::shared_ptr<const MetalLog> log;
  if (!compiled.kernel.messages.empty()) {
    log = std::make_shared<MetalLog>(compiled.kernel, context_);
    const std::scoped_lock lock(mutex_);
    logs_.push_back(log);
  }
  return std::make_shared<PtxProgram>(std::move(compiled), context_, numbers_, std::move(log));
}

std::string MetalRuntime::drain_logs() {
  const std::scoped_lock lock(mutex_);
  std::string failures;
  for (const auto& log : logs_) {
    if (const std::string failure = log->drain(); !failure.empty()) failures += failure + '\n';
  }
  std::erase_if(logs_, [](const auto& log) { return log.use_count() == 1; });
  return failures;
}

}  // namespace iron::device::cuda
