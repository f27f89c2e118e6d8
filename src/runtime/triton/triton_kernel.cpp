// iron/detail/triton.h.
#include <iron/detail/triton.h>

#include <list>
#include <mutex>

#include "compiler/triton/syntax/parse.h"
#include "runtime/sim/checking_backend.h"
#include "runtime/specializing_program.h"
#include "runtime/triton/arguments.h"
#include "support/errors.h"

namespace iron::detail {
namespace {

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

}  // namespace

class TritonKernel::State {
 public:
  // The kernel for one device, and one pattern of overlapping arguments.
  struct Variant {
    std::shared_ptr<Backend> backend;
    triton::ImportOptions options;
    triton::Imported imported;
    std::shared_ptr<const device::Program> program = {};
    std::vector<ir::Remark> remarks = {};
  };

  State(std::string_view ttir, const TritonOptions& options)
      : module_(triton::parse(ttir)),
        options_{options.warps, options.contracts},
        written_(triton::import_kernel(module_, options_).written) {
    const triton::Operation& kernel = module_.kernel();
    for (std::size_t k = 0; k < kernel.operands.size(); ++k)
      parameters_.push_back({kernel.operands[k], kernel.type(k).dtype, kernel.type(k).is_pointer});
  }

  const std::vector<TritonParameter>& parameters() const { return parameters_; }
  const std::set<std::size_t>& written() const { return written_; }

  std::vector<Argument> bind(const Variant& variant, TritonArguments arguments) const {
    return device::bind_arguments(variant.imported, arguments, parameters_,
                                  variant.options.spans_storage);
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
    Variant variant{backend, options, triton::import_kernel(module_, options)};
    compile(variant, programs, arguments);
    return variants_.emplace_back(std::move(variant));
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

  void compile(Variant& variant, Dim3 programs, TritonArguments arguments) const {
    const ir::Function& function = variant.imported.function;
    device::Specialization specialization{.group = variant.imported.threads,
                                          .traced = std::make_shared<const ir::Function>(function)};
    if (variant.backend->specializes())
      specialization.example = example_with(programs, function, bind(variant, arguments));
    const device::Generated generated = variant.backend->generate(specialization);
    variant.program = device::load_specialized(variant.backend, specialization, generated);
    variant.remarks = generated.source.remarks;
  }

  triton::Module module_;
  triton::ImportOptions options_;
  std::set<std::size_t> written_;
  std::vector<TritonParameter> parameters_;
  std::mutex mutex_;
  std::list<Variant> variants_;
};

TritonKernel::TritonKernel(std::string_view ttir, const TritonOptions& options)
    : state_(std::make_shared<State>(ttir, options)) {}

const std::vector<TritonParameter>& TritonKernel::parameters() const {
  return state_->parameters();
}

bool TritonKernel::writes(std::size_t argument) const {
  return state_->written().contains(argument) || state_->written().contains(triton::any_memory);
}

std::vector<std::string> TritonKernel::compile(const Device& device, Dim3 programs,
                                               TritonArguments arguments) const {
  std::vector<std::string> remarks;
  for (const auto& [line, text] : state_->variant_for(device, programs, arguments).remarks)
    remarks.push_back(formatted("{}: {}", to_string(line), text));
  return remarks;
}

void TritonKernel::launch(const Device& device, Dim3 programs, TritonArguments arguments,
                          Stream stream) const {
  if (programs.x == 0 || programs.y == 0 || programs.z == 0) return;
  const State::Variant& variant = state_->variant_for(device, programs, arguments);
  variant.program->submit(grid_of(programs, variant.imported), state_->bind(variant, arguments),
                          stream);
}

}  // namespace iron::detail
