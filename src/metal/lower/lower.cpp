#include "metal/lower/lower.h"

#include <llvm/IR/Module.h>

#include "support/errors.h"

void iron::metal::lower_to_host(Translation, const abi::MetalRequest&, abi::MetalReply&) {
  throw internal_error("iron-metal has no lowering");
}
