// iron/detail/triton.h.
#include <iron/detail/shared_memory_error.h>
#include <iron/detail/triton.h>

#include <list>
#include <mutex>

#include "compiler/ir/walk.h"
#include "compiler/triton/syntax/parse.h"
#include "runtime/sim/checking_backend.h"
#include "runtime/specializing_program.h"
#include "runtime/triton/arguments.h"
#include "runtime/triton/checker/launch.h"
#include "support/errors.h"
#include "support/text.h"

namespace iron::detail {
namespace {

namespace checker = device::triton_checker;
using device::Backend;
using device::TritonArguments;

bool checks_accesses(const Backend& backend) {
  return dynamic_cast<const device::CheckingBackend*>(&backend) != nullptr;
}

Grid grid_of(Dim3 programs, const triton::Imported& imported) {
  return Grid::groups(programs, imported.threads);
}

passes::ExampleLaunch example_with(Dim3 programs, const ir::Function& function,
                                   const std::vector<Argument>& arguments) {
  passes::ExampleLaunch example{programs, {}};
  for (ir::ValueId k = 0; k < arguments.size(); ++k) {
    const auto& buffer = arguments[k].buffer();
    example.parameters.push_back(buffer
                                     ? std::bit_cast<std::uintptr_t>(buffer->data())
                                     : arguments[k].number().value_or(0).bits(function.dtype(k)));
  }
  return example;
}

// What the importer or a pass refuses is the kernel's fault, and not the call's.
template <class Work>
auto compiling(const Work& work) {
  try {
    return work();
  } catch (const SharedMemoryError&) {
    throw;
  } catch (const Error& error) {
    throw error.kind() == Error::Kind::usage ? Error(Error::Kind::compile, error.what()) : error;
  }
}

std::set<std::size_t> arguments_read(const triton::Imported& imported) {
  std::set<std::size_t> read;
  ir::walk(imported.function.body, [&](const ir::Op& op) {
    if (ir::reads_memory(op.code) && imported.function.is_parameter(op.array()))
      read.insert(imported.bindings[op.array()].argument);
  });
  return read;
}

}  // namespace

class TritonKernel::State {
 public:
  // The kernel for one device, and one pattern of overlapping arguments.
  struct Variant {
    std::shared_ptr<Backend> backend;
    triton::ImportOptions options;
    triton::Imported imported;
    std::shared_ptr<const device::Program> program = {};
  };

  State(std::string_view ttir, const TritonOptions& options)
      : module_(triton::parse(ttir)), options_{options.warps, options.contracts} {
    const triton::Imported imported = triton::import_kernel(module_, options_);
    written_ = imported.written;
    read_ = arguments_read(imported);
    const triton::Operation& kernel = module_.kernel();
    for (std::size_t k = 0; k < kernel.operands.size(); ++k)
      parameters_.push_back({kernel.operands[k], kernel.type(k).dtype, kernel.type(k).is_pointer});
  }

  const std::vector<TritonParameter>& parameters() const { return parameters_; }
  const std::set<std::size_t>& written() const { return written_; }
  const std::set<std::size_t>& read() const { return read_; }

  std::vector<Argument> bind(const Variant& variant, TritonArguments arguments) const {
    return device::bind_arguments(variant.imported, arguments, parameters_,
                                  variant.options.spans_storage);
  }

  device::Specialization specialize(const Variant& variant, Dim3 programs,
                                    TritonArguments arguments) const {
    const ir::Function& function = variant.imported.function;
    device::Specialization specialization{.group = variant.imported.threads,
                                          .traced = std::make_shared<const ir::Function>(function)};
    if (variant.backend->specializes())
      specialization.example = example_with(programs, function, bind(variant, arguments));
    return specialization;
  }

  const Variant& variant_for(const Device& device, Dim3 programs, TritonArguments arguments) {
    check(arguments);
    const std::shared_ptr<Backend>& backend = Access::backend(device);
    triton::ImportOptions options = options_;
    options.aliased = device::find_aliased(arguments, written_);
    const std::scoped_lock lock(mutex_);
    for (const Variant& known : variants_) {
      if (known.backend == backend && known.options.aliased == options.aliased) return known;
    }
    options.spans_storage = checks_accesses(*backend);
    options.has_limits = !options.spans_storage && !backend->info().is_gpu &&
                         environment("IRON_CHECK_BOUNDS") != "0";
    Variant variant{backend, options, triton::import_kernel(module_, options)};
    const device::Specialization first = specialize(variant, programs, arguments);
    variant.program = device::load_specialized(backend, first,
                                               compiling([&] { return backend->generate(first); }));
    return variants_.emplace_back(std::move(variant));
  }

  // Returns whether the lowering should run as well.
  bool interpret(const device::CheckingBackend& backend, Dim3 programs, TritonArguments arguments,
                 const TritonSimulation& simulation) {
    std::call_once(is_interpretable_, [&] {
      triton::ImportOptions options = options_;
      options.is_interpreted = true;
      interpreted_ = std::make_unique<checker::Code>(triton::import_kernel(module_, options));
    });
    const device::sim::Options options = backend.launcher()->options();
    const checker::Call call{programs, arguments, &parameters_, &simulation,
                             backend.info().processors};
    auto [outcome, is_undone] = checker::Launch(*interpreted_, call, options).run(*backend.store());
    backend.launcher()->conclude(std::move(outcome));
    return is_undone;
  }

 private:
  void check(TritonArguments arguments) const {
    const std::string& name = module_.kernel().symbol;
    if (arguments.size() != parameters_.size()) {
      throw usage_error("{} takes {}, and was given {}", name,
                        counted(parameters_.size(), "argument"), arguments.size());
    }
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      if (arguments[k].address - arguments[k].storage > arguments[k].storage_bytes)
        throw usage_error("{}: '{}' points outside its storage", name, parameters_[k].name);
    }
  }

  triton::Module module_;
  triton::ImportOptions options_;
  std::set<std::size_t> written_;
  std::set<std::size_t> read_;
  std::vector<TritonParameter> parameters_;
  std::mutex mutex_;
  std::list<Variant> variants_;
  std::once_flag is_interpretable_;
  std::unique_ptr<checker::Code> interpreted_;
};

TritonKernel::TritonKernel(std::string_view ttir, const TritonOptions& options)
    : state_(compiling([&] { return std::make_shared<State>(ttir, options); })) {}

const std::vector<TritonParameter>& TritonKernel::parameters() const {
  return state_->parameters();
}

bool TritonKernel::writes(std::size_t argument) const {
  return state_->written().contains(argument) || state_->written().contains(triton::any_memory);
}

bool TritonKernel::reads(std::size_t argument) const {
  return state_->read().contains(argument) || state_->read().contains(triton::any_memory);
}

void TritonKernel::compile(const Device& device, Dim3 programs, TritonArguments arguments) const {
  state_->variant_for(device, programs, arguments);
}

std::vector<std::string> TritonKernel::remarks(const Device& device, Dim3 programs,
                                               TritonArguments arguments) const {
  const State::Variant& variant = state_->variant_for(device, programs, arguments);
  const device::Generated generated =
      variant.backend->generate(state_->specialize(variant, programs, arguments));
  std::vector<std::string> remarks;
  for (const auto& [line, text] : generated.source.remarks)
    remarks.push_back(formatted("{}: {}", to_string(line), text));
  return remarks;
}

void TritonKernel::launch(const Device& device, Dim3 programs, TritonArguments arguments,
                          Stream stream, const TritonSimulation& simulation) const {
  if (programs.x == 0 || programs.y == 0 || programs.z == 0) return;
  const auto* checking =
      dynamic_cast<const device::CheckingBackend*>(Access::backend(device).get());
  std::vector<TritonArgument> resolved;
  if (checking != nullptr) arguments = resolved = checker::with_storages(arguments, simulation);
  const State::Variant& variant = state_->variant_for(device, programs, arguments);
  if (checking != nullptr && !state_->interpret(*checking, programs, arguments, simulation)) return;
  variant.program->submit(grid_of(programs, variant.imported), state_->bind(variant, arguments),
                          stream);
}

}  // namespace iron::detail
