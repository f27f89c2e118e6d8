#include "metal/frontend/frontend.h"

#include <llvm/IR/Module.h>

#include "support/errors.h"

iron::metal::Translation iron::metal::translate(const abi::MetalRequest&, llvm::LLVMContext&,
                                                abi::MetalReply&) {
  throw internal_error("iron-metal has no front end");
}
