// The part of the CUDA driver API that Iron uses, loaded at run time. Values are those of cuda.h.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "support/shared_library.h"

namespace iron::device::cuda {

using Handle = void*;  ///< A context, module, function, stream or event
using DevicePointer = std::uint64_t;

enum class Attribute : int {  // NOLINT(performance-enum-size): the driver takes an int.
  max_grid_x = 5,
  max_grid_y = 6,
  max_grid_z = 7,
  multiprocessors = 16,
  l2_bytes = 38,
  capability_major = 75,
  capability_minor = 76,
  max_shared_bytes = 97,
};

inline constexpr int function_max_threads = 0;
inline constexpr int function_static_shared_bytes = 1;
inline constexpr int function_max_dynamic_shared_bytes = 8;
inline constexpr unsigned host_memory_mapped = 2;
inline constexpr unsigned event_without_timing = 2;
inline constexpr unsigned stream_non_blocking = 1;
inline constexpr int capture_status_none = 0;
inline constexpr int capture_status_active = 1;
inline constexpr int capture_mode_relaxed = 2;
inline constexpr unsigned user_object_no_destructor_sync = 1;
inline constexpr unsigned user_object_move = 1;

/// The handles that stand for the default stream, as null does, and for each thread's own
inline constexpr std::uintptr_t stream_legacy = 1;
inline constexpr std::uintptr_t stream_per_thread = 2;

struct LaunchAttribute {
  int id;
  alignas(8) std::array<int, 16> value;
};

/// The kernel may start before the one ahead of it in its stream has ended
inline constexpr LaunchAttribute programmatic_serialization{6, {1}};

struct LaunchConfig {
  std::array<unsigned, 3> groups;
  std::array<unsigned, 3> threads;
  unsigned dynamic_shared_bytes;
  Handle stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

/// Releases of CUDA are numbered as the driver does it: 12080 is 12.8
inline constexpr int oldest_driver = 12000;

/// Return "CUDA 12.8"
std::string release_name(int release);

/// Return the newest release that this machine's driver is for
int driver_version();

/// Throw an `Error` that says what this machine's driver is for, if that is older than `oldest`
void require_driver(int version, int oldest);

/// Throw an `Error` that names the call and the driver's reason
[[noreturn]] void throw_driver_error(const char* call, int status);

/// A driver function. Calling it checks its status, so none can go unchecked by accident.
template <class... Arguments>
class Call {
 public:
  Call(const SharedLibrary& library, const char* name)
      : function_(library.get<int (*)(Arguments...)>(name)), name_(name) {}

  void operator()(Arguments... arguments) const {
    if (const int status = function_(arguments...); status != 0) throw_driver_error(name_, status);
  }

  /// Call where nothing can be thrown, and return whether it succeeded
  bool attempt(Arguments... arguments) const noexcept { return function_(arguments...) == 0; }

 private:
  int (*function_)(Arguments...);
  const char* name_;
};

struct Driver {
  /// Load and initialise the driver once, or throw an `Error` that says why that cannot be done
  static const Driver& get();

  SharedLibrary library;
  Call<unsigned> init{library, "cuInit"};
  Call<int*> version{library, "cuDriverGetVersion"};
  Call<int, const char**> error_name{library, "cuGetErrorName"};
  Call<int, const char**> error_string{library, "cuGetErrorString"};

  Call<int*> device_count{library, "cuDeviceGetCount"};
  Call<int*, int> get_device{library, "cuDeviceGet"};
  Call<char*, int, int> device_name{library, "cuDeviceGetName"};
  Call<char*, int, int> device_bus_id{library, "cuDeviceGetPCIBusId"};
  Call<int*, Attribute, int> device_attribute{library, "cuDeviceGetAttribute"};

  Call<Handle*, int> retain_context{library, "cuDevicePrimaryCtxRetain"};
  Call<int> release_context{library, "cuDevicePrimaryCtxRelease_v2"};
  Call<Handle*> current_context{library, "cuCtxGetCurrent"};
  Call<Handle> push_context{library, "cuCtxPushCurrent_v2"};
  Call<Handle*> pop_context{library, "cuCtxPopCurrent_v2"};

  Call<DevicePointer*, std::size_t> allocate{library, "cuMemAlloc_v2"};
  Call<DevicePointer> free{library, "cuMemFree_v2"};
  Call<void**, std::size_t, unsigned> allocate_host{library, "cuMemHostAlloc"};
  Call<void*> free_host{library, "cuMemFreeHost"};
  Call<DevicePointer, const void*, std::size_t> copy_to_device{library, "cuMemcpyHtoD_v2"};
  Call<void*, DevicePointer, std::size_t> copy_to_host{library, "cuMemcpyDtoH_v2"};
  Call<DevicePointer, DevicePointer, std::size_t, Handle> copy{library, "cuMemcpyDtoDAsync_v2"};
  Call<DevicePointer, unsigned char, std::size_t, Handle> fill{library, "cuMemsetD8Async"};

  Call<Handle*, const void*> load_module{library, "cuModuleLoadData"};
  Call<Handle> unload_module{library, "cuModuleUnload"};
  Call<Handle*, Handle, const char*> get_function{library, "cuModuleGetFunction"};
  Call<int*, int, Handle> function_attribute{library, "cuFuncGetAttribute"};
  /// (groups, function, threads, dynamic shared bytes)
  Call<int*, Handle, int, std::size_t> resident_groups{
      library, "cuOccupancyMaxActiveBlocksPerMultiprocessor"};
  Call<Handle, int, int> set_function_attribute{library, "cuFuncSetAttribute"};
  /// (function, groups x y z, threads x y z, dynamic shared bytes, stream, parameters, extra)
  Call<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**,
       void**>
      launch{library, "cuLaunchKernel"};
  Call<const LaunchConfig*, Handle, void**, void**> launch_configured{library, "cuLaunchKernelEx"};

  Call<Handle*, unsigned> create_stream{library, "cuStreamCreate"};
  Call<Handle> destroy_stream{library, "cuStreamDestroy_v2"};
  Call<Handle, std::uint64_t*> stream_id{library, "cuStreamGetId"};
  Call<Handle> synchronize{library, "cuStreamSynchronize"};
  Call<Handle*, unsigned> create_event{library, "cuEventCreate"};
  Call<Handle> destroy_event{library, "cuEventDestroy_v2"};
  Call<Handle, Handle> record_event{library, "cuEventRecord"};
  Call<Handle> query_event{library, "cuEventQuery"};
  Call<float*, Handle, Handle> elapsed_milliseconds{library, "cuEventElapsedTime"};

  /// (stream, status, the capture's id, graph, dependencies, their count)
  Call<Handle, int*, std::uint64_t*, Handle*, const Handle**, std::size_t*> capture_info{
      library, "cuStreamGetCaptureInfo_v2"};
  Call<int*> exchange_capture_mode{library, "cuThreadExchangeStreamCaptureMode"};
  /// (object, data, destructor, references, flags)
  Call<Handle*, void*, void (*)(void*), unsigned, unsigned> create_user_object{
      library, "cuUserObjectCreate"};
  /// (graph, object, references, flags)
  Call<Handle, Handle, unsigned, unsigned> retain_user_object{library, "cuGraphRetainUserObject"};
};

}  // namespace iron::device::cuda
