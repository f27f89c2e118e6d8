#include "runtime/specializing_program.h"

#include <array>
#include <atomic>
#include <mutex>

namespace iron::device {
namespace {

class SpecializingProgram : public DslProgram {
 public:
  SpecializingProgram(std::shared_ptr<Backend> backend, Specialization specialization,
                      const Generated& generated)
      : DslProgram(generated),
        backend_(std::move(backend)),
        specialization_(std::move(specialization)) {
    variants_[0] = loaded(generated);
  }

  std::optional<Resources> resources() const override { return latest().resources(); }
  std::size_t group_bytes() const override { return latest().group_bytes(); }

 protected:
  void run(const Grid& grid, std::span<const Argument> arguments, void** values,
           Stream stream) const override {
    const passes::LaunchValues launch{grid.group_count(), words_of(values, arguments.size())};
    try {
      run_other(variant_for(launch), grid, arguments, values, stream);
    } catch (const UnmetAssumption&) {
      run_other(general(), grid, arguments, values, stream);
    }
  }

 private:
  // Launches of more kinds than this share the code that assumes nothing.
  static constexpr std::size_t max_variants = 16;

  struct Variant {
    passes::Assumptions assumptions;
    std::shared_ptr<const DslProgram> program;
  };

  const DslProgram& latest() const { return *variants_.at(count_ - 1).program; }

  Variant loaded(const Generated& generated) const {
    return {generated.assumptions,
            std::dynamic_pointer_cast<const DslProgram>(backend_->load(generated))};
  }

  Variant compiled_for(std::optional<passes::ExampleLaunch> example) const {
    Specialization own = specialization_;
    own.example = std::move(example);
    return loaded(backend_->generate(std::move(own)));
  }

  const DslProgram* find(const passes::LaunchValues& launch) const {
    for (const Variant& variant : std::span(variants_).first(count_)) {
      if (variant.assumptions.hold_for(launch)) return variant.program.get();
    }
    return nullptr;
  }

  const DslProgram& variant_for(const passes::LaunchValues& launch) const {
    if (const DslProgram* found = find(launch)) return *found;
    std::unique_lock lock(mutex_);
    if (const DslProgram* found = find(launch)) return *found;
    if (count_ == max_variants) {
      lock.unlock();
      return general();
    }
    variants_.at(count_) = compiled_for(
        passes::ExampleLaunch{launch.groups, {launch.parameters.begin(), launch.parameters.end()}});
    return *variants_.at(count_++).program;
  }

  const DslProgram& general() const {
    const std::scoped_lock lock(mutex_);
    if (!general_) general_ = compiled_for(std::nullopt).program;
    return *general_;
  }

  std::shared_ptr<Backend> backend_;
  Specialization specialization_;
  mutable std::mutex mutex_;  // Held to add code. What `count_` covers never changes.
  mutable std::array<Variant, max_variants> variants_;
  mutable std::atomic<std::size_t> count_ = 1;
  mutable std::shared_ptr<const DslProgram> general_;
};

}  // namespace

std::shared_ptr<const Program> load_specialized(const std::shared_ptr<Backend>& backend,
                                                const Specialization& specialization,
                                                const Generated& generated) {
  if (generated.assumptions.is_empty()) return backend->load(generated);
  return std::make_shared<SpecializingProgram>(backend, specialization, generated);
}

}  // namespace iron::device
