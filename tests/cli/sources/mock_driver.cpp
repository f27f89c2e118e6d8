// A libcuda whose GPU is what MOCK_SM, MOCK_DRIVER and MOCK_PROCESSORS say. Its memory is the
// host's, its launches do nothing, and one of a kernel with "faulty" in its name faults. Whatever
// is not here is given a body that succeeds by mock_driver.py.
//
// It has MOCK_GPUS of them, each with a context, and refuses to launch another context's code.
//
// A stream is busy from `cuLaunchHostFunc` until `cuCtxSynchronize`. It takes a destroyed one's
// handle if it can, and refuses to allocate during a capture unless the thread's mode allows that.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string_view>
#include <vector>

namespace {

constexpr int illegal_address = 700;

constexpr int invalid_handle = 400;

struct Context {
  int launches = 0;
};

std::array<Context, 4> contexts;  // Each is also the handle of all its functions.
thread_local std::array<Context*, 16> context_stack{};
thread_local std::size_t context_depth = 0;

Context* current_context() { return context_stack.at(context_depth); }

int status = 0;
char faulty_kernel = 0;

constexpr int not_ready = 600;
constexpr int not_supported = 801;
constexpr int not_during_capture = 900;
constexpr int relaxed_mode = 2;

using Graph = std::vector<std::shared_ptr<void>>;  // Its user objects

// An event holds what its stream did when it was recorded.
struct Stream {
  std::uint64_t id = 0;  // 0 once it is destroyed
  std::uint64_t busy_until = 0;
  std::uint64_t capture = 0;
  Graph* graph = nullptr;
};

std::array<Stream, 64> streams;
std::uint64_t last_id = 0;
std::uint64_t synchronized_at = 0;
thread_local int capture_mode = 0;

Stream& stream_at(Stream* handle) {
  thread_local Stream own{++last_id};
  return handle >= streams.begin() && handle < streams.end() ? *handle : own;
}

bool is_capturing(const Stream& stream) { return stream.capture != 0; }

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
int cuDeviceGetCount(int* count) { return give(count, setting("MOCK_GPUS", 1)); }
int cuDeviceGet(int* device, int ordinal) { return give(device, ordinal); }
int cuDevicePrimaryCtxRetain(Context** context, unsigned device) {
  return give(context, &contexts.at(device));
}
int cuCtxGetCurrent(Context** context) { return give(context, current_context()); }
int cuCtxPushCurrent_v2(Context* context) {
  return give(&context_stack.at(++context_depth), context);
}
int cuCtxPopCurrent_v2() { return --context_depth, 0; }
int mock_launches_on(unsigned device) { return contexts.at(device).launches; }

// NVRTC asks whatever driver it finds for its private tables.
int cuGetExportTable() { return not_supported; }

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

int cuMemAlloc_v2(void** memory, std::size_t bytes) {
  if (capture_mode != relaxed_mode && std::ranges::any_of(streams, is_capturing))
    return not_during_capture;
  constexpr std::size_t most_garbage = 1 << 16;
  *memory = std::memset(std::malloc(bytes), 0xAB, std::min(bytes, most_garbage));
  return 0;
}

int cuMemFree_v2(void* memory) { return std::free(memory), 0; }
int cuMemHostAlloc(void** memory, std::size_t bytes) { return give(memory, std::malloc(bytes)); }
int cuMemcpyHtoD_v2(void* to, const void* from, std::size_t bytes) { return copy(to, from, bytes); }
int cuMemcpyDtoH_v2(void* to, const void* from, std::size_t bytes) { return copy(to, from, bytes); }
int cuMemcpyDtoDAsync_v2(void* to, const void* from, std::size_t bytes) {
  return copy(to, from, bytes);
}

int cuMemsetD8Async(void* to, unsigned char value, std::size_t bytes, Stream* stream) {
  if (!is_capturing(stream_at(stream))) std::memset(to, value, bytes);
  return status;
}

int cuModuleGetFunction(void** function, void* /*module*/, const char* name) {
  const bool is_faulty = std::string_view(name).find("faulty") != std::string_view::npos;
  return give<void*>(function, is_faulty ? static_cast<void*>(&faulty_kernel) : current_context());
}

int cuFuncGetAttribute(int* value, int attribute) { return give(value, attribute == 0 ? 1024 : 0); }

int cuLaunchKernel(const void* function) {
  if (function == &faulty_kernel) return status = setting("MOCK_FAULT", illegal_address), 0;
  if (function != current_context()) return invalid_handle;
  ++current_context()->launches;
  return 0;
}

int cuLaunchKernelEx(const void* /*config*/, const void* function) {
  return cuLaunchKernel(function);
}

int cuStreamCreate(Stream** stream) {
  *stream = std::ranges::find(streams, 0, &Stream::id);
  return give(*stream, {++last_id});
}

int cuStreamDestroy_v2(Stream* stream) { return give(stream, {}); }

int cuStreamGetId(Stream* stream, std::uint64_t* id) {
  return is_capturing(stream_at(stream)) ? not_during_capture : give(id, stream_at(stream).id);
}

int cuLaunchHostFunc(Stream* stream) { return give(&stream->busy_until, ++last_id); }
int cuCtxSynchronize() { return give(&synchronized_at, last_id); }
int cuEventCreate(Stream** event) { return give(event, new Stream); }
int cuEventDestroy_v2(const Stream* event) { return delete event, 0; }
int cuEventRecord(Stream* event, Stream* stream) { return give(event, stream_at(stream)); }
int cuEventQuery(const Stream* event) {
  return event->busy_until > synchronized_at ? not_ready : 0;
}

int cuStreamWaitEvent(Stream* stream, const Stream* event) {
  stream->graph = event->graph;
  return give(&stream->capture, event->capture);
}

int cuThreadExchangeStreamCaptureMode(int* mode) { return std::swap(*mode, capture_mode), 0; }

int cuStreamBeginCapture_v2(Stream* stream) {
  stream->graph = new Graph;
  return give(&stream->capture, ++last_id);
}

int cuStreamGetCaptureInfo_v2(Stream* stream, int* is_active, std::uint64_t* id, Graph** graph) {
  *id = stream_at(stream).capture;
  *graph = stream_at(stream).graph;
  return give(is_active, *id != 0 ? 1 : 0);
}

int cuStreamEndCapture(const Stream* stream, Graph** graph) {
  *graph = stream->graph;
  for (Stream& one : streams) {
    if (one.graph == *graph) one = {one.id};
  }
  return 0;
}

int cuUserObjectCreate(std::shared_ptr<void>** object, void* data, void (*destroy)(void*)) {
  return give(object, new std::shared_ptr<void>(data, destroy));
}

int cuGraphRetainUserObject(Graph* graph, const std::shared_ptr<void>* object) {
  graph->push_back(*object);
  return delete object, 0;
}

int cuGraphInstantiateWithFlags(Graph** replay, const Graph* graph) {
  return give(replay, new Graph(*graph));
}

int cuGraphDestroy(const Graph* graph) { return delete graph, 0; }
int cuGraphExecDestroy(const Graph* replay) { return delete replay, 0; }

int cuStreamSynchronize() { return status; }
int cuEventElapsedTime(float* milliseconds) { return give(milliseconds, 1.0F); }
}
// NOLINTEND(readability-identifier-naming, cppcoreguidelines-no-malloc)
