// The words of each finding, which are Triton's.
#pragma once

#include "runtime/sim/faults.h"
#include "runtime/triton/checker/races.h"

namespace iron::device::triton_checker {

class Reporter {
 public:
  explicit Reporter(const Launch& launch) : launch_(&launch) {}

  void out_of_bounds(const Program& program, const Step& step, std::uintptr_t address);
  void race(const Program& program, const Step& step, const Access& later, const Access& earlier,
            std::uintptr_t address);
  void undefined_value(const Program& program, Origin origin, const Step& user, const char* use);

  Error timeout(const Program& program) const;

  sim::Faults& faults() { return faults_; }

 private:
  std::string name_of(std::uint32_t program) const;
  std::optional<std::size_t> argument_for(const Step& step, std::uintptr_t address) const;
  std::string element(const Step& step, std::uintptr_t address) const;
  std::string extent(const Step& step) const;

  const Launch* launch_;
  sim::Faults faults_;
};

}  // namespace iron::device::triton_checker
