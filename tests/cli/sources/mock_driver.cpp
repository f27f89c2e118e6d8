// A libcuda whose GPU is what MOCK_SM, MOCK_DRIVER and MOCK_PROCESSORS say. Its memory is the
// host's, its launches do nothing, and one of a kernel with "faulty" in its name faults. Whatever
// is not here is given a body that succeeds by mock_driver.py.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace {

constexpr int illegal_address = 700;

int status = 0;
char faulty_kernel = 0;

int setting(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? static_cast<int>(std::strtol(text, nullptr, 10)) : otherwise;
}

template <class Value>
int give(Value* out, Value value) {
  *out = value;
  return 0;
}

int copy(void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
  return status;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, cppcoreguidelines-no-malloc): this is the driver's
// API.
extern "C" {

int cuDriverGetVersion(int* version) { return give(version, setting("MOCK_DRIVER", 99000)); }
int cuDeviceGetCount(int* count) { return give(count, 1); }

int cuDeviceGetName(char* name, int room, int /*device*/) {
  std::snprintf(name, static_cast<std::size_t>(room), "Mock GPU");
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  switch (attribute) {
    case 16: return give(value, setting("MOCK_PROCESSORS", 7));
    case 75: return give(value, setting("MOCK_SM", 90) / 10);
    case 76: return give(value, setting("MOCK_SM", 90) % 10);
    case 97: return give(value, 227 << 10);
    default: return give(value, 65535);
  }
}

int cuGetErrorName(int /*status*/, const char** name) {
  return give<const char*>(name, "CUDA_ERROR_ILLEGAL_ADDRESS");
}

int cuGetErrorString(int /*status*/, const char** reason) {
  return give<const char*>(reason, "a mock fault");
}

int cuMemAlloc_v2(void** memory, std::size_t bytes) { return give(memory, std::malloc(bytes)); }
int cuMemHostAlloc(void** memory, std::size_t bytes) { return give(memory, std::malloc(bytes)); }
int cuMemcpyHtoD_v2(void* to, const void* from, std::size_t bytes) { return copy(to, from, bytes); }
int cuMemcpyDtoH_v2(void* to, const void* from, std::size_t bytes) { return copy(to, from, bytes); }
int cuMemcpyDtoDAsync_v2(void* to, const void* from, std::size_t bytes) {
  return copy(to, from, bytes);
}

int cuMemsetD8Async(void* to, unsigned char value, std::size_t bytes) {
  std::memset(to, value, bytes);
  return status;
}

int cuModuleGetFunction(void** function, void* /*module*/, const char* name) {
  const bool is_faulty = std::string_view(name).find("faulty") != std::string_view::npos;
  return give<void*>(function, is_faulty ? static_cast<void*>(&faulty_kernel) : &status);
}

int cuFuncGetAttribute(int* value, int attribute) { return give(value, attribute == 0 ? 1024 : 0); }

int cuLaunchKernel(const void* function) {
  if (function == &faulty_kernel) status = setting("MOCK_FAULT", illegal_address);
  return 0;
}

int cuStreamSynchronize() { return status; }
int cuEventElapsedTime(float* milliseconds) { return give(milliseconds, 1.0F); }
}
// NOLINTEND(readability-identifier-naming, cppcoreguidelines-no-malloc)
