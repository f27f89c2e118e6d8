// Plain C++ that sends messages as metal-cpp does. Its last argument is a class to make.
#include <CoreFoundation/CoreFoundation.h>
#include <objc/message.h>
#include <objc/runtime.h>

#include <cstdio>

extern "C" void* MTLCreateSystemDefaultDevice();  // NOLINT(readability-identifier-naming)

namespace {

struct Size {
  unsigned long width, height, depth;
};

template <class Result, class... Arguments>
Result send(const void* object, const char* name, Arguments... arguments) {
  const auto function = sizeof(Result) > 16 ? objc_msgSend_stret : objc_msgSend;
  return reinterpret_cast<Result (*)(const void*, SEL, Arguments...)>(function)(
      object, sel_registerName(name), arguments...);
}

}  // namespace

int main(int argc, char** argv) {
  void* device = MTLCreateSystemDefaultDevice();
  void* library =
      send<void*>(device, "newLibraryWithSource:options:error:", CFSTR("kernel void k() {} // é"),
                  nullptr, nullptr);
  void* function = send<void*>(library, "newFunctionWithName:", CFSTR("k"));
  void* number = send<void*>(objc_lookUpClass("NSNumber"), "numberWithDouble:", 2.5);
  std::printf("%s %lu %g %g\n", send<const char*>(send<void*>(function, "name"), "UTF8String"),
              send<Size>(device, "maxThreadsPerThreadgroup").depth,
              send<double>(number, "doubleValue"), send<double>(nullptr, "doubleValue"));
  return send<void*>(objc_lookUpClass(argv[argc - 1]), "alloc") != nullptr ? 0 : 3;
}
