// One launch of a Triton kernel on the checker.
#pragma once

#include "runtime/triton/arguments.h"
#include "runtime/triton/checker/address_space.h"
#include "runtime/triton/checker/reporter.h"

namespace iron::device::triton_checker {

/// What it is launched with. All of it must outlive the launch.
struct Call {
  Dim3 programs;
  TritonArguments arguments;
  const std::vector<detail::TritonParameter>* parameters;
  const detail::TritonSimulation* simulation;
  unsigned multiprocessors;
};

class Launch {
 public:
  struct Tensor {
    std::uintptr_t start = 0;
    std::size_t element_bytes = 0;
    std::optional<Storage> storage = {};  ///< Without one, it may reach any
    bool may_race = false;
  };

  struct Verdict {
    sim::Outcome outcome;

    /// Whether memory is as it was, and nothing has been printed, so that the lowering can run
    bool is_undone;
  };

  /// Throws an `Error` for a grid that is past a GPU's limits
  Launch(const Code& code, const Call& call, const sim::Options& options);
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
  ~Launch() = default;

  /// Run to the end, or to a failed assertion or a time-out
  Verdict run(const CodeStore& store);

  const Code& code() const { return *code_; }
  const sim::Options& options() const { return *options_; }
  const Dim3& programs() const { return call_.programs; }
  TritonArguments arguments() const { return call_.arguments; }
  const std::vector<detail::TritonParameter>& parameters() const { return *call_.parameters; }
  std::array<std::uint32_t, 3> id_of(std::uint32_t program) const;

  /// Return the tensor that a step accesses
  const Tensor& tensor(const Step& step) const { return tensors_[step.op->array()]; }

  /// Whether several programs make this store to one place, each of a value of its own
  bool is_contested(const Step& store) const;

  AddressSpace& memory() { return memory_; }
  Races& races() { return races_; }
  Reporter& reporter() { return reporter_; }
  void print(const std::string& line) { printed_ += line + '\n'; }

 private:
  std::vector<Tensor> bind_tensors() const;
  std::size_t smallest_element() const;
  std::vector<Held> fixed_values();
  void run_programs();

  const Code* code_;
  Call call_;
  const sim::Options* options_;
  std::vector<Tensor> tensors_;
  AddressSpace memory_;
  Races races_;
  Reporter reporter_{*this};
  TilePool pool_;
  std::string printed_;
};

}  // namespace iron::device::triton_checker
