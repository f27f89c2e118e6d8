// iron-metal: compiles Metal source. It is a program of its own, so that nothing else links LLVM
// and a crash in clang costs one compilation.
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

#include <cstdio>
#include <cstdlib>

#include "metal/bounded.h"
#include "metal/frontend/frontend.h"
#include "metal/frontend/preprocess.h"
#include "metal/lower/lower.h"
#include "support/errors.h"
#include "support/files.h"

namespace iron::metal {
namespace {

abi::MetalReply answer(const abi::MetalRequest& request, llvm::LLVMContext& context) {
  using Status = abi::MetalReply::Status;
  abi::MetalReply reply;
  try {
    Translation translation = translate(request, context, reply);
    if (translation.module) lower(std::move(translation), request, reply);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::usage && error.kind() != Error::Kind::compile) throw;
    reply.status = error.kind() == Error::Kind::usage ? Status::bad_request : Status::bad_source;
    reply.diagnostics = error.what();
  }
  return reply;
}

}  // namespace
}  // namespace iron::metal

int main(int argc, char** argv) {
  using namespace iron;
  try {
    const std::span words(argv, static_cast<std::size_t>(argc));
    if (argc >= 3 && std::string_view(words[1]) == "-E") {
      const abi::MetalRequest request = abi::parse_metal_request(read_file(words[2]));
      return metal::preprocess(request, words.subspan(3)) ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    if (argc != 3) throw usage_error("usage: iron-metal REQUEST REPLY. `iron` runs it for you.");
    metal::run_bounded([&] {
      llvm::LLVMContext context;
      write_file(argv[2],
                 to_cbor(metal::answer(abi::parse_metal_request(read_file(argv[1])), context)));
      std::_Exit(EXIT_SUCCESS);  // Freeing LLVM's state would only add to the wait.
    });
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return EXIT_FAILURE;
  }
}
