#include "metal/frontend/frontend.h"

#include <clang/AST/Attr.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <set>

#include "abi/source_limits.h"
#include "metal/frontend/ast.h"
#include "metal/frontend/catalog.h"
#include "metal/frontend/checks/reach.h"
#include "metal/frontend/compiler.h"
#include "metal/frontend/inputs.h"
#include "metal/frontend/reflect.h"
#include "metal/frontend/repairs.h"
#include "metal/frontend/tail_calls.h"
#include "support/errors.h"
#include "support/hash.h"
#include "support/user_files.h"

namespace iron::metal {
namespace {

std::string read_source(const abi::MetalRequest& request, Inputs& inputs) {
  if (request.text) return *request.text;
  try {
    std::string source = read_at_most(request.path, abi::max_source_mib);
    inputs.add(request.path, digest({source}));
    return source;
  } catch (const Error& error) {
    throw usage_error("{}", error.what());
  }
}

void refuse_graphics(const Compiler& compiler, const GraphicsFunction& function) {
  refuse(compiler.ast(), function.location,
         formatted("Iron does not support {}: '{}' is a [[{}]] function",
                   function.stage == "intersection" ? "ray tracing" : "graphics stages",
                   function.name, function.stage));
}

Error unknown_kernel(const abi::MetalRequest& request, const std::vector<std::string>& names) {
  constexpr std::size_t most_listed = 8;
  std::string hint = suggestion(request.kernel, names);
  if (hint.empty() && names.empty()) hint = "; it has no kernels";
  if (hint.empty())
    hint = names.size() <= most_listed
               ? "; it has " + join(names)
               : formatted("; `iron check --json` lists its {} kernels", names.size());
  return usage_error("{} has no kernel named '{}'{}", request.path, request.kernel, hint);
}

/// `sound` has the kernels that passed before the last repair, which need no second look.
void check_every_kernel(Compiler& compiler, const Catalog& catalog, std::set<std::string>& sound) {
  constexpr unsigned most_errors_before_repair = 32;  // Most are one template's, over and over.
  for (const GraphicsFunction& function : compiler.graphics_functions())
    refuse_graphics(compiler, function);
  Reach reach(compiler);
  for (const Catalog::Kernel& kernel : catalog.kernels) {
    if (compiler.has_given_up() ||
        (compiler.awaits_repair() && compiler.error_count() > most_errors_before_repair))
      return;
    if (sound.contains(kernel.name)) continue;
    const unsigned earlier_errors = compiler.error_count();
    reach.add_kernel(*kernel.function);
    if (kernel.function->isInvalidDecl()) continue;
    reflect(compiler, kernel);
    if (compiler.error_count() == earlier_errors) sound.insert(kernel.name);
  }
  compiler.finish();
}

/// clang would turn annotations into calls and tables, and keep alive all that has one.
void drop_annotations(clang::ValueDecl& definition) {
  for (clang::Decl* declaration : definition.redecls())
    declaration->dropAttr<clang::AnnotateAttr>();
  if (const clang::FunctionDecl* function = definition.getAsFunction())
    for (clang::ParmVarDecl* parameter : function->parameters())
      parameter->dropAttr<clang::AnnotateAttr>();
}

Translation generate_kernel(Compiler& compiler, const Catalog& catalog,
                            const Catalog::Kernel& kernel, llvm::LLVMContext& context,
                            abi::MetalReply& reply) {
  Reach reach(compiler);
  reach.add_kernel(*kernel.function);
  if (compiler.has_failed()) return {};
  reply.kernel = reflect(compiler, kernel);
  if (compiler.has_failed()) return {};

  for (clang::ValueDecl* definition : reach.definitions()) drop_annotations(*definition);
  Translation translation{compiler.generate(reach.definitions(), context), {}, {}};
  if (compiler.has_failed()) return {};
  loop_tail_recursion(*translation.module);
  translation.kernel_symbol = compiler.symbol(*kernel.function);
  for (const Catalog::Constant& constant : catalog.constants)
    translation.constant_symbols.push_back(compiler.symbol(*constant.variable));
  if (environment("IRON_METAL_DUMP") == "frontend")
    translation.module->print(llvm::errs(), nullptr);

  return translation;
}

/// Do the request's task, if the file has parsed
Translation do_task(Compiler& compiler, const abi::MetalRequest& request,
                    std::set<std::string>& sound, llvm::LLVMContext& context,
                    abi::MetalReply& reply) {
  const Catalog catalog = make_catalog(compiler.ast());
  for (const Catalog::Kernel& kernel : catalog.kernels) reply.kernels.push_back(kernel.name);
  for (const Catalog::Constant& constant : catalog.constants)
    reply.constants.push_back(constant.description);
  if (compiler.has_failed()) return {};
  if (request.task == abi::MetalTask::check) {
    check_every_kernel(compiler, catalog, sound);
    return {};
  }

  const auto kernel = std::ranges::find(catalog.kernels, request.kernel, &Catalog::Kernel::name);
  if (kernel != catalog.kernels.end())
    return generate_kernel(compiler, catalog, *kernel, context, reply);
  const std::vector<GraphicsFunction>& graphics = compiler.graphics_functions();
  const auto function = std::ranges::find(graphics, request.kernel, &GraphicsFunction::name);
  if (function == graphics.end()) throw unknown_kernel(request, reply.kernels);
  refuse_graphics(compiler, *function);
  return {};
}

}  // namespace

Translation translate(const abi::MetalRequest& request, llvm::LLVMContext& context,
                      abi::MetalReply& reply) {
  Inputs inputs;
  const std::string source = read_source(request, inputs);
  Repairs repairs;
  std::set<std::string> sound;
  while (true) {
    Compiler compiler(request, source, repairs, inputs);
    reply = {};
    reply.inputs = inputs.list();
    Translation translation = do_task(compiler, request, sound, context, reply);
    if (compiler.awaits_repair()) continue;
    if (compiler.has_failed()) {
      reply.status = abi::MetalReply::Status::bad_source;
      reply.diagnostics = compiler.errors();
      reply.kernel.reset();
    }
    return translation;
  }
}

}  // namespace iron::metal
