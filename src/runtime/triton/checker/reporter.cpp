#include "runtime/triton/checker/reporter.h"

#include "runtime/cuda_sim/reporter.h"
#include "runtime/triton/checker/launch.h"
#include "support/errors.h"

namespace iron::device::triton_checker {
namespace {

using cuda_sim::verb;
using sim::Fault;

Use use_of(const ir::Op& op) {
  if (op.code == ir::Opcode::gather) return Use::read;
  return op.code == ir::Opcode::scatter ? Use::write : Use::atomic_write;
}

std::string blame_mask(const ir::Function& function, const ir::Op& op) {
  const bool is_load = op.code == ir::Opcode::gather;
  if (!function.is_constant(is_load ? op.operands[2] : op.operands.back()))
    return "the mask is true there";
  const char* access = op.code == ir::Opcode::scatter ? "store" : "atomic";
  return formatted("this {} has no mask", is_load ? "load" : access);
}

std::int64_t floor_quotient(std::uintptr_t bytes, std::size_t size) {
  return static_cast<std::int64_t>(bytes) >> std::countr_zero(size);
}

}  // namespace

std::string Reporter::name_of(std::uint32_t program) const {
  const auto [x, y, z] = launch_->id_of(program);
  if (launch_->programs().z > 1) return formatted("program ({}, {}, {})", x, y, z);
  return launch_->programs().y > 1 ? formatted("program ({}, {})", x, y)
                                   : formatted("program {}", x);
}

std::optional<std::size_t> Reporter::argument_for(const Step& step, std::uintptr_t address) const {
  const std::size_t own = launch_->code().imported.bindings[step.op->array()].argument;
  if (own != triton::any_memory) return own;
  const auto arguments = launch_->arguments();
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const Storage storage{arguments[k].storage, arguments[k].storage_bytes};
    if (storage.start != 0 && holds(storage, address, 1)) return k;
  }
  return std::nullopt;
}

std::string Reporter::element(const Step& step, std::uintptr_t address) const {
  const std::optional<std::size_t> argument = argument_for(step, address);
  if (!argument) return formatted("the address {:#x}", address);
  const detail::TritonParameter& parameter = launch_->parameters()[*argument];
  return formatted(
      "{}[{}]", parameter.name,
      floor_quotient(address - launch_->arguments()[*argument].address, size_of(parameter.dtype)));
}

std::string Reporter::extent(const Step& step) const {
  if (!launch_->tensor(step).storage) return "which is in no tensor that is still alive";
  const std::size_t argument = launch_->code().imported.bindings[step.op->array()].argument;
  const detail::TritonParameter& parameter = launch_->parameters()[argument];
  const detail::TritonArgument& given = launch_->arguments()[argument];
  const std::size_t size = size_of(parameter.dtype);
  const std::size_t count = given.storage_bytes / size;
  if (count == 0) return formatted("and {} points to no tensor's elements", parameter.name);
  if (given.address == given.storage)
    return formatted("and {} has {}", parameter.name, counted(count, "element"));
  const std::int64_t first = floor_quotient(given.storage - given.address, size);
  return formatted("and its storage runs from {0}[{1}] to {0}[{2}]", parameter.name, first,
                   first + static_cast<std::int64_t>(count) - 1);
}

void Reporter::out_of_bounds(const Program& program, const Step& step, std::uintptr_t address) {
  faults_.add(FindingKind::out_of_bounds, step.op->array(), step.site, 0, [&](Fault& fault) {
    fault.remark.message = formatted("{} {} {}, {}: {}", name_of(program.number),
                                     verb(use_of(*step.op)), element(step, address), extent(step),
                                     blame_mask(launch_->code().function(), *step.op));
  });
}

void Reporter::race(const Program& program, const Step& step, const Access& later,
                    const Access& earlier, std::uintptr_t address) {
  const std::uint32_t other = launch_->code().step_sites[earlier.step];
  faults_.add(FindingKind::data_race, step.op->array(), step.site, other, [&](Fault& fault) {
    const bool differ =
        later.use == Use::write && earlier.use == Use::write && !launch_->is_contested(step);
    fault.remark.message =
        formatted("{} {} {}, which races with {}", name_of(program.number), verb(later.use),
                  element(step, address), name_of(earlier.program));
    fault.other = {other, formatted("{} {} here, and no atomic orders the two programs",
                                    name_of(earlier.program),
                                    differ ? "wrote another value to it"
                                           : formatted("{} it", verb(earlier.use, true)))};
  });
}

void Reporter::undefined_value(const Program& program, Origin origin, const Step& user,
                               const char* use) {
  const std::uint32_t site = launch_->code().step_sites[origin];
  faults_.add(FindingKind::uninitialized_read, 0, site, 0, [&](Fault& fault) {
    fault.remark.message =
        formatted("{} uses a masked-off element of this load, which has no `other` to give it",
                  name_of(program.number));
    fault.notes.push_back({user.site, formatted("the undefined value {}", use)});
  });
}

Error Reporter::timeout(const Program& program) const {
  const abi::host::Location& place = launch_->code().sites[program.current_loop().site].front();
  return {Error::Kind::timeout, formatted("{}:{}: timed out: {} was still in this loop after {} s",
                                          place.file, place.line, name_of(program.number),
                                          launch_->options().group_time_limit.count())};
}

}  // namespace iron::device::triton_checker
