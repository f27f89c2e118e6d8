// Takes the place of framework.mm where that cannot be built.
#include "runtime/apple/gpu.h"
#include "support/errors.h"

namespace iron::device::apple {

std::shared_ptr<Gpu> system_gpu() {
  throw system_error(
      "it needs macOS 15 or later on Apple silicon, and this Iron was built for another system");
}

}  // namespace iron::device::apple
