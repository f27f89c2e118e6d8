#include "runtime/cuda/driver.h"

#include <algorithm>
#include <array>

#include "support/errors.h"

namespace iron::device::cuda {
namespace {

SharedLibrary driver_library() {
  try {
    return SharedLibrary({"libcuda.so.1"});
  } catch (const Error& error) {
    throw system_error("no NVIDIA driver was found ({})", error.what());
  }
}

const Driver& loaded_driver() {
  // Never unloaded: the driver has threads and exit handlers of its own.
  static const SharedLibrary* const library = new SharedLibrary(driver_library());
  static const Driver* const driver = [] {
    int version = 0;  // It comes first, since an old driver lacks some of the other functions.
    if (Call<int*>(*library, "cuDriverGetVersion").attempt(&version))
      require_driver(version, oldest_driver);
    return new Driver{*library};
  }();
  return *driver;
}

// cuda.h says of each of these that every later call in the process fails too.
constexpr std::array sticky_errors{
    226,  // CONTAINED
    700,  // ILLEGAL_ADDRESS
    702,  // LAUNCH_TIMEOUT
    710,  // ASSERT
    714,  // HARDWARE_STACK_ERROR
    715,  // ILLEGAL_INSTRUCTION
    716,  // MISALIGNED_ADDRESS
    717,  // INVALID_ADDRESS_SPACE
    718,  // INVALID_PC
    719,  // LAUNCH_FAILED
    721,  // TENSOR_MEMORY_LEAK
    810,  // MPS_CLIENT_TERMINATED
    911,  // EXTERNAL_DEVICE
};

}  // namespace

std::string release_name(int release) {
  return formatted("CUDA {}.{}", release / 1000, release % 1000 / 10);
}

int driver_version() {
  int version = 0;
  loaded_driver().version(&version);
  return version;
}

void require_driver(int version, int oldest) {
  if (version < oldest)
    throw system_error("this machine's NVIDIA driver is for {}", release_name(version));
}

void throw_driver_error(const char* call, int status) {
  const char* name = nullptr;
  const char* reason = nullptr;
  const bool known = loaded_driver().error_name.attempt(status, &name) &&
                     loaded_driver().error_string.attempt(status, &reason);
  const std::string cause =
      known ? formatted("{} ({})", reason, name) : formatted("error {}", status);
  if (std::ranges::count(sticky_errors, status) > 0)
    throw Error(Error::Kind::fault, "the GPU faulted: " + cause);
  throw system_error("{} failed: {}", call, cause);
}

const Driver& Driver::get() {
  static const Driver* const driver = [] {
    loaded_driver().init(0);
    return &loaded_driver();
  }();
  return *driver;
}

}  // namespace iron::device::cuda
