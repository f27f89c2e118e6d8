#include "metal/frontend/frontend.h"

#include <clang/AST/Attr.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

#include <algorithm>

#include "metal/frontend/ast.h"
#include "metal/frontend/library.h"
#include "metal/frontend/reflect.h"
#include "metal/frontend/tail_calls.h"
#include "support/errors.h"
#include "support/files.h"

namespace iron::metal {
namespace {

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

void check_every_kernel(Library& library, Unit& unit, abi::MetalReply& reply) {
  constexpr unsigned most_errors_before_repair = 32;  // Most are one template's, over and over.
  Compiler& compiler = unit.compiler;
  for (const Catalog::Kernel& kernel : unit.catalog.kernels) {
    if (compiler.has_given_up() ||
        (compiler.awaits_repair() && compiler.error_count() > most_errors_before_repair))
      return;
    unit.reach.add_root(*kernel.function);
    if (kernel.function->isInvalidDecl()) continue;
    std::vector<const clang::VarDecl*> globals;
    if (!unit.reach.launch_globals().empty()) {
      Reach own(compiler);  // The shared one no longer knows which kernel uses what.
      own.add_root(*kernel.function);
      globals = own.launch_globals();
    }
    reply.signatures.push_back(reflect(compiler, kernel, globals).kernel);
  }
  compiler.finish();
  reply.has_imports = compiler.request().links_later && !unit.reach.imports().empty();
  if (!reply.has_imports) library.resolve_imports();
}

/// clang would turn annotations into calls and tables, and keep alive all that has one.
void drop_annotations(clang::ValueDecl& definition) {
  for (clang::Decl* declaration : definition.redecls())
    declaration->dropAttr<clang::AnnotateAttr>();
  if (const clang::FunctionDecl* function = definition.getAsFunction())
    for (clang::ParmVarDecl* parameter : function->parameters())
      parameter->dropAttr<clang::AnnotateAttr>();
}

std::unique_ptr<llvm::Module> generate(Unit& unit, llvm::LLVMContext& context) {
  for (clang::ValueDecl* definition : unit.reach.definitions()) drop_annotations(*definition);
  std::unique_ptr<llvm::Module> module =
      unit.compiler.generate(unit.reach.definitions(), unit.roots, context);
  if (module) loop_tail_recursion(*module);
  return module;
}

void add_constants(const Unit& unit, Translation& translation, abi::MetalReply& reply) {
  for (const Catalog::Constant& constant : unit.catalog.constants) {
    std::string symbol = unit.compiler.symbol(*constant.variable);
    if (llvm::is_contained(translation.constant_symbols, symbol)) continue;
    translation.constant_symbols.push_back(std::move(symbol));
    reply.constants.push_back(constant.description);
  }
}

void generate_kernel(Library& library, Unit& unit, const Catalog::Kernel& kernel,
                     llvm::LLVMContext& context, Translation& translation, abi::MetalReply& reply) {
  unit.roots.push_back(kernel.function);
  unit.reach.add_root(*kernel.function);
  library.resolve_imports();
  if (library.has_failed()) return;
  Reflection reflection = reflect(unit.compiler, kernel, unit.reach.launch_globals());
  if (library.has_failed()) return;
  reply.kernel = std::move(reflection.kernel);
  translation.destinations = std::move(reflection.destinations);
  translation.kernel_symbol = unit.compiler.symbol(*kernel.function);

  std::unique_ptr<llvm::Module> linked;
  for (Unit* part : library.needed()) {
    std::unique_ptr<llvm::Module> module = generate(*part, context);
    if (library.has_failed()) return;
    add_constants(*part, translation, reply);
    translation.lines_that_honour_nan.merge(part->compiler.tokens().lines_that_honour_nan());
    if (!linked)
      linked = std::move(module);
    else if (llvm::Linker::linkModules(*linked, std::move(module)))
      throw usage_error("{} cannot be linked with {}", unit.compiler.request().path,
                        part->compiler.request().path);
  }
  if (environment("IRON_METAL_DUMP") == "frontend") linked->print(llvm::errs(), nullptr);
  translation.module = std::move(linked);
}

Translation do_task(Library& library, const abi::MetalRequest& request, llvm::LLVMContext& context,
                    abi::MetalReply& reply) {
  Unit& unit = library.start();
  Translation translation;
  for (const Catalog::Kernel& kernel : unit.catalog.kernels) reply.kernels.push_back(kernel.name);
  if (library.has_failed()) return translation;
  add_constants(unit, translation, reply);

  const auto kernel =
      std::ranges::find(unit.catalog.kernels, request.kernel, &Catalog::Kernel::name);
  const std::vector<GraphicsFunction>& graphics = unit.compiler.dialect().graphics_functions;
  const auto function = std::ranges::find(graphics, request.kernel, &GraphicsFunction::name);
  if (request.task == abi::MetalTask::check)
    check_every_kernel(library, unit, reply);
  else if (kernel != unit.catalog.kernels.end())
    generate_kernel(library, unit, *kernel, context, translation, reply);
  else if (function != graphics.end())
    refuse_graphics(unit.compiler, *function);
  else
    throw unknown_kernel(request, reply.kernels);
  return translation;
}

}  // namespace

Translation translate(const abi::MetalRequest& request, llvm::LLVMContext& context,
                      abi::MetalReply& reply) {
  Library library(request);
  while (true) {
    reply = {};
    Translation translation = do_task(library, request, context, reply);
    if (library.awaits_repair()) continue;
    reply.inputs = library.inputs();
    const std::vector<Unit*> needed = library.needed();
    for (const Unit* unit : needed)
      if (unit != needed.front()) reply.linked.push_back(unit->compiler.request().path);
    if (library.has_failed()) {
      reply.status = abi::MetalReply::Status::bad_source;
      reply.diagnostics = library.errors();
      reply.kernel.reset();
      reply.signatures.clear();
    }
    return translation;
  }
}

}  // namespace iron::metal
