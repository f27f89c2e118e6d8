#include "metal/frontend/preprocess.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>

#include "metal/frontend/options.h"

namespace iron::metal {

bool preprocess(const abi::MetalRequest& request, std::span<char* const> flags) {
  std::vector<std::string> arguments = clang_arguments(request);
  arguments.insert(arguments.end(), {"-E", "-fkeep-system-includes"});
  for (const std::string& define : request.defines)
    arguments.insert(arguments.end(), {"-D", define});
  for (const std::string& file : request.preincludes)
    arguments.insert(arguments.end(), {"-include", file});
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  arguments.push_back(request.path);
  std::vector<const char*> pointers;
  for (const std::string& argument : arguments) pointers.push_back(argument.c_str());

  clang::CompilerInstance clang;
  clang.createVirtualFileSystem();
  clang.createDiagnostics();
  if (!clang::CompilerInvocation::CreateFromArgs(clang.getInvocation(), pointers,
                                                 clang.getDiagnostics()))
    return false;
  clang.createDiagnostics();  // Now with the warning options
  clang::PrintPreprocessedAction action;
  return clang.ExecuteAction(action);
}

}  // namespace iron::metal
