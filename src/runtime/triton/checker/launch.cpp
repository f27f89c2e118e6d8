#include "runtime/triton/checker/launch.h"

#include <cstdio>
#include <list>

#include "runtime/cuda_sim/group_order.h"
#include "support/errors.h"

namespace iron::device::triton_checker {
namespace {

// The most that a multiprocessor of any NVIDIA GPU holds.
constexpr unsigned max_resident_programs = 32;
constexpr unsigned max_resident_threads = 2048;

}  // namespace

Launch::Launch(const Code& code, const Call& call, const sim::Options& options)
    : code_(&code),
      call_(call),
      options_(&options),
      tensors_(bind_tensors()),
      memory_(call.arguments, *call.simulation),
      races_(smallest_element(), code.step_sites.size(), code.has_fence) {
  cuda_sim::check_grid(code.function().name, call.programs, "programs");
}

std::array<std::uint32_t, 3> Launch::id_of(std::uint32_t program) const {
  const auto x = static_cast<std::uint32_t>(call_.programs.x);
  const auto y = static_cast<std::uint32_t>(call_.programs.y);
  return {program % x, program / x % y, program / x / y};
}

bool Launch::is_contested(const Step& store) const {
  const Axes axes = code_->contested_axes.at(store.op);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (((axes >> axis) & 1) != 0 && call_.programs[axis] > 1) return true;
  }
  return false;
}

std::vector<Launch::Tensor> Launch::bind_tensors() const {
  const std::set<std::size_t>& written = code_->imported.written;
  const std::set<std::size_t> aliased = find_aliased(call_.arguments, written);
  std::vector<Tensor> tensors;
  for (const auto& [kind, place, dtype, counted] : code_->imported.bindings) {
    Tensor& tensor = tensors.emplace_back();
    if (kind != triton::Binding::Kind::tensor) continue;
    tensor.element_bytes = size_of(dtype);
    tensor.may_race = call_.programs.volume() > 1 && !written.empty();
    if (place == triton::any_memory) continue;
    const detail::TritonArgument& given = call_.arguments[place];
    tensor.start = given.address;
    tensor.storage = {given.storage, given.storage_bytes};
    tensor.may_race = tensor.may_race && (written.contains(place) || aliased.contains(place) ||
                                          written.contains(triton::any_memory));
  }
  return tensors;
}

std::size_t Launch::smallest_element() const {
  std::size_t bytes = sizeof(Word);
  for (const Tensor& tensor : tensors_) {
    if (tensor.may_race) bytes = std::min(bytes, tensor.element_bytes);
  }
  return bytes;
}

std::vector<Held> Launch::fixed_values() {
  const ir::Function& function = code_->function();
  const std::vector<Argument> bound =
      bind_arguments(code_->imported, call_.arguments, parameters(), false);
  std::vector<Held> values(function.values.size());
  for (ir::ValueId value = 0; value < values.size(); ++value) {
    if (function.is_constant(value)) values[value] = pool_.scalar(function.bits(value));
    if (function.is_parameter(value) && function.space(value) == ir::Space::none)
      values[value] = pool_.scalar(bound[value].number().value_or(0).bits(function.dtype(value)));
  }
  return values;
}

// A program runs to its end, unless it waits for others. As many then start as a GPU would hold.
void Launch::run_programs() {
  using Timer = std::chrono::steady_clock;
  const std::uint64_t count = call_.programs.volume();
  const cuda_sim::GroupOrder order(count, options_->seed);
  const std::size_t room =
      std::size_t{call_.multiprocessors} *
      std::min(max_resident_programs, max_resident_threads / code_->imported.threads);
  const std::vector<Held> fixed = fixed_values();
  std::vector<Held> spare;
  std::list<Program> resident;
  std::size_t polling = 0;
  Timer::time_point since = Timer::now();
  for (std::uint64_t rank = 0;
       (rank < count || !resident.empty()) && !options_->is_interrupted();) {
    if (polling >= resident.size() && resident.size() < room && rank < count) {
      if (spare.empty()) spare = fixed;
      resident.push_front({this, &pool_, std::exchange(spare, {}), order[rank], rank});
      resident.front().frames.push_back({nullptr});
      polling = 0;
      ++rank;
    }
    Program& program = resident.front();
    reporter_.faults().begin_group(program.rank);
    const Program::State state = program.resume();
    if (state == Program::State::ended) {
      spare = std::move(program.values);
      resident.pop_front();
      polling = 0;
      since = Timer::now();
    } else if (Timer::now() - since > options_->group_time_limit) {
      throw reporter_.timeout(program);
    } else if (state == Program::State::polling) {
      resident.splice(resident.end(), resident, resident.begin());
      ++polling;
    }
  }
}

// The lowering trusts the addresses that a kernel computes, so it never follows a stray access.
Launch::Verdict Launch::run(const CodeStore& store) {
  sim::Outcome outcome;
  try {
    run_programs();
  } catch (const Error& error) {
    outcome.failure = error;
  }
  options_->throw_if_interrupted();
  const std::vector<sim::Fault>& faults = reporter_.faults().all();
  outcome.findings = sim::findings_of(faults, code_->sites, store, *options_);
  const bool goes_on =
      call_.simulation->runs_lowering && outcome.findings.empty() && !outcome.failure &&
      std::ranges::count(faults, FindingKind::out_of_bounds, &sim::Fault::kind) == 0;
  if (goes_on) {
    memory_.undo();
  } else if (!printed_.empty()) {
    std::fwrite(printed_.data(), 1, printed_.size(), stdout);
    std::fflush(stdout);
  }
  return {std::move(outcome), goes_on};
}

}  // namespace iron::device::triton_checker
