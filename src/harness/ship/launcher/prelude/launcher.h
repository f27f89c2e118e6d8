// The C99 that loads and launches a kernel. It does as runtime/cuda/cuda_backend.cpp and
// runtime/launch_check.cpp do, and a test holds them to the same launches and the same refusals.

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// As in cuda.h, which is not needed to compile this.
int cuDriverGetVersion(int*);
int cuGetErrorString(int, const char**);
int cuDeviceGetAttribute(int*, int, int);
int cuCtxGetCurrent(void**);
int cuCtxGetDevice(int*);
int cuCtxPushCurrent_v2(void*);
int cuCtxPopCurrent_v2(void**);
int cuMemHostAlloc(void**, size_t, unsigned);
int cuMemFreeHost(void*);
int cuModuleLoadData(void**, const void*);
int cuModuleUnload(void*);
int cuModuleGetFunction(void**, void*, const char*);
int cuFuncSetAttribute(void*, int, int);
int cuOccupancyMaxActiveBlocksPerMultiprocessor(int*, void*, int, size_t);
int cuTensorMapEncodeTiled(void*, int, unsigned, void*, const uint64_t*, const uint64_t*,
                           const uint32_t*, const uint32_t*, int, int, int, int);
int cuLaunchKernel(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   iron_stream, void**, void**);
int cuStreamSynchronize(iron_stream);

enum {
  iron_attribute_multiprocessors = 16,
  iron_attribute_major = 75,
  iron_attribute_minor = 76,
  iron_attribute_shared_bytes = 97,
  iron_function_dynamic_shared_bytes = 8,
  iron_host_memory_mapped = 2,
  iron_invalid_context = 201,
  iron_map_bytes = 128,
  iron_max_maps = 16,
  iron_max_hidden = 4,
  iron_workspace_alignment = 256,
  iron_max_parameters = 64
};

typedef enum {
  iron_hidden_end,
  iron_hidden_grid_size,
  iron_hidden_failure,
  iron_hidden_tensor_maps,
  iron_hidden_workspace
} iron_hidden;

typedef struct {
  const char* name;
  unsigned element_bits;  // 0 for a scalar, and for a tensor that is not used
  int is_written, may_alias;
} iron_parameter;

// A scalar is the low bytes of its word, and has no length.
typedef struct {
  uint64_t word;
  size_t length;
} iron_argument;

// The first or the last thread of a launch.
typedef struct {
  uint64_t program_id[3], group_id[3], local_id[3], group_size[3], group_count[3];
  uint64_t lane_id, simd_id;
} iron_thread;

typedef struct {
  const char* entry;
  const void* code;
  const char* compiler;
  int capability;
  int is_ptx;
  const iron_parameter* parameters;  // Up to one with no name
  const char* const* assertions;     // Up to a null one
  uint64_t group[3];
  int partial_groups;
  unsigned real_group_threads, coarsening, cluster;
  int persistent;
  unsigned shared_bytes, dynamic_shared_bytes;
  iron_hidden hidden[iron_max_hidden + 1];
  unsigned max_parts;
  size_t workspace_counter_bytes, workspace_group_bytes;  // 0 if it takes no workspace
  int (*check)(const iron_thread*, const iron_argument*, iron_error*);
  int (*check_assumptions)(const uint64_t* groups, const iron_argument*, iron_error*);
  uint32_t required_maps;
  unsigned map_count;
  uint32_t (*encode_maps)(const iron_argument*,
                          unsigned char*);  // Has a bit set for each usable map.
} iron_plan;

#ifdef __GNUC__
__attribute__((format(printf, 3, 4)))
#endif
static int iron_fail(iron_error* error, int status, const char* format, ...) {
  va_list values;
  va_start(values, format);
  if (error != NULL) vsnprintf(error->message, sizeof error->message, format, values);
  va_end(values);
  return status;
}

static int iron_driver(const iron_plan* plan, const char* doing, int status, iron_error* error) {
  const char* reason = NULL;
  if (status == 0) return IRON_OK;
  if (cuGetErrorString(status, &reason) != 0) reason = "an unknown error";
  return iron_fail(error, status, "cannot %s %s: %s (CUresult %d)", doing, plan->entry, reason,
                   status);
}

static int iron_enter(const iron_plan* plan, const iron_loaded* kernel, iron_error* error) {
  if (kernel == NULL || kernel->function == NULL)
    return iron_fail(error, IRON_NOT_LOADED, "%s is not loaded", plan->entry);
  return iron_driver(plan, "enter the context of", cuCtxPushCurrent_v2(kernel->context), error);
}

// It fails only after a fault, which the caller's next call reports.
static void iron_leave(void) {
  void* context;
  (void)cuCtxPopCurrent_v2(&context);
}

static void iron_unload(iron_loaded* kernel) {
  if (kernel == NULL) return;
  if (kernel->module != NULL && cuCtxPushCurrent_v2(kernel->context) == 0) {
    if (kernel->failure != NULL) (void)cuMemFreeHost(kernel->failure);
    (void)cuModuleUnload(kernel->module);
    iron_leave();
  }
  memset(kernel, 0, sizeof *kernel);
}

static int iron_check_gpu(const iron_plan* plan, int* multiprocessors, iron_error* error) {
  int device = 0, major = 0, minor = 0, shared_bytes = 0;
  int status = cuCtxGetDevice(&device);
  if (status == 0) status = cuDeviceGetAttribute(&major, iron_attribute_major, device);
  if (status == 0) status = cuDeviceGetAttribute(&minor, iron_attribute_minor, device);
  if (status == 0)
    status = cuDeviceGetAttribute(&shared_bytes, iron_attribute_shared_bytes, device);
  if (status == 0)
    status = cuDeviceGetAttribute(multiprocessors, iron_attribute_multiprocessors, device);
  if (status != 0) return iron_driver(plan, "ask about the GPU for", status, error);
  if (10 * major + minor < plan->capability || (!plan->is_ptx && major != plan->capability / 10)) {
    return iron_fail(error, IRON_WRONG_GPU, "%s was built for sm_%d%s, and this GPU is sm_%d%d",
                     plan->entry, plan->capability, plan->is_ptx ? " and later" : "", major, minor);
  }
  if (plan->shared_bytes <= (unsigned)shared_bytes) return IRON_OK;
  return iron_fail(error, IRON_WRONG_GPU, "%s needs %u bytes of shared memory, and this GPU has %d",
                   plan->entry, plan->shared_bytes, shared_bytes);
}

static int iron_load_code(const iron_plan* plan, iron_loaded* kernel, iron_error* error) {
  const char* reason = NULL;
  int driver = 0;
  const int status = cuModuleLoadData(&kernel->module, plan->code);
  if (status == 0) return IRON_OK;
  kernel->module = NULL;
  if (cuGetErrorString(status, &reason) != 0) reason = "an unknown error";
  (void)cuDriverGetVersion(&driver);
  return iron_fail(error, status, "a driver for CUDA %d.%d cannot load %s, built by NVRTC %s: %s",
                   driver / 1000, driver % 1000 / 10, plan->entry, plan->compiler, reason);
}

static int iron_load(const iron_plan* plan, iron_loaded* kernel, iron_error* error) {
  int multiprocessors = 0, on_each = 0, status;
  if (kernel == NULL) return iron_fail(error, IRON_NOT_LOADED, "%s needs a handle", plan->entry);
  memset(kernel, 0, sizeof *kernel);
  status = cuCtxGetCurrent(&kernel->context);
  if (status != 0 || kernel->context == NULL) {
    return iron_fail(error, status != 0 ? status : iron_invalid_context,
                     "cannot load %s: this thread has no current CUDA context", plan->entry);
  }
  status = iron_check_gpu(plan, &multiprocessors, error);
  if (status == 0) status = iron_load_code(plan, kernel, error);
  if (status != 0) return status;

  status = cuModuleGetFunction(&kernel->function, kernel->module, plan->entry);
  // This also makes the driver load the function now, which it must not do in a stream capture.
  if (status == 0) {
    status = cuFuncSetAttribute(kernel->function, iron_function_dynamic_shared_bytes,
                                (int)plan->dynamic_shared_bytes);
  }
  if (status == 0 && plan->persistent) {
    status = cuOccupancyMaxActiveBlocksPerMultiprocessor(
        &on_each, kernel->function, (int)plan->real_group_threads, plan->dynamic_shared_bytes);
    kernel->resident_groups = (uint64_t)on_each * (uint64_t)multiprocessors;
  }
  if (status == 0 && plan->assertions[0] != NULL) {
    status = cuMemHostAlloc(&kernel->failure, 4 * sizeof(uint32_t), iron_host_memory_mapped);
    if (status == 0) memset(kernel->failure, 0, 4 * sizeof(uint32_t));
  }
  if (status != 0) iron_unload(kernel);
  return iron_driver(plan, "load", status, error);
}

static int iron_wait(const iron_plan* plan, const iron_loaded* kernel, iron_stream stream,
                     iron_error* error) {
  uint32_t failure[4];  // The assertion's number, from 1, and the thread's program_id.
  int status = iron_enter(plan, kernel, error);
  if (status != 0) return status;
  status = iron_driver(plan, "wait for", cuStreamSynchronize(stream), error);
  iron_leave();
  if (status != 0 || kernel->failure == NULL) return status;
  memcpy(failure, kernel->failure, sizeof failure);
  if (failure[0] == 0) return IRON_OK;
  memset(kernel->failure, 0, sizeof failure);
  return iron_fail(error, IRON_ASSERTION_FAILED,
                   "%s (in %s, at program_id %" PRIu32 ", %" PRIu32 ", %" PRIu32 ")",
                   plan->assertions[failure[0] - 1], plan->entry, failure[1], failure[2],
                   failure[3]);
}

static int iron_bad_grid(const iron_plan* plan, const iron_grid* grid, const char* rule,
                         iron_error* error) {
  return iron_fail(error, IRON_BAD_GRID,
                   "%s cannot launch %" PRIu64 "x%" PRIu64 "x%" PRIu64 " %s: %s", plan->entry,
                   grid->size[0], grid->size[1], grid->size[2],
                   grid->unit == IRON_GROUPS ? "groups" : "threads", rule);
}

static int iron_is_empty(const uint64_t* threads) {
  return threads[0] == 0 || threads[1] == 0 || threads[2] == 0;
}

// Finds the author's threads and groups, and returns the rule that the grid breaks, if any.
static const char* iron_measure(const iron_plan* plan, const iron_grid* grid, uint64_t* threads,
                                uint64_t* groups) {
  const char* const too_large = "the limits are 4294901760 threads an axis and 2^48 in all";
  const uint64_t longest = 0xFFFF0000;
  for (int axis = 0; axis < 3; ++axis) {
    const uint64_t size = grid->size[axis], group = plan->group[axis];
    if (size > longest) return too_large;
    groups[axis] = grid->unit == IRON_GROUPS ? size : (size + group - 1) / group;
    threads[axis] = grid->unit == IRON_EXACTLY ? size : groups[axis] * group;
    if (threads[axis] > longest) return too_large;
  }
  if (iron_is_empty(threads)) return NULL;
  for (int axis = 0; axis < 3; ++axis) {
    if (threads[axis] % plan->group[axis] != 0 && !plan->partial_groups)
      return "it was built for whole groups, and not with --partial-groups";
  }
  return threads[0] * threads[1] > ((UINT64_C(1) << 48) - 1) / threads[2] ? too_large : NULL;
}

// Turns the author's groups into the real ones, and returns the rule that those break, if any.
static const char* iron_real_groups(const iron_plan* plan, uint64_t resident, unsigned parts,
                                    const uint64_t* threads, uint64_t* groups) {
  const uint64_t most = 0x7FFFFFFF;
  if (plan->persistent) {
    uint64_t count = groups[0] * groups[1] * groups[2];
    if (count > most) return "the limit is 2147483647 groups in all";
    count = count * parts + plan->cluster - 1;
    count = (count < resident ? count : resident) / plan->cluster;
    groups[0] = (count > 1 ? count : 1) * plan->cluster;
    groups[1] = groups[2] = 1;
  } else if (plan->coarsening > 1) {
    // Threads start up to `coarsening - 1` positions early, to align their stores.
    const uint64_t per_group = (uint64_t)plan->coarsening * plan->real_group_threads;
    groups[0] = (threads[0] + plan->coarsening - 1 + per_group - 1) / per_group;
  }
  if (groups[0] <= most && groups[1] <= 65535 && groups[2] <= 65535) return NULL;
  return "CUDA's limit is 2147483647x65535x65535 groups";
}

static size_t iron_workspace_bytes(const iron_plan* plan, uint64_t resident) {
  const uint64_t groups = resident > plan->cluster ? resident : plan->cluster;
  return plan->workspace_counter_bytes + (size_t)groups * plan->workspace_group_bytes;
}

static int iron_check_workspace(const iron_plan* plan, const iron_loaded* kernel,
                                iron_buffer workspace, iron_error* error) {
  const size_t bytes = iron_workspace_bytes(plan, kernel->resident_groups);
  if (workspace.address == 0 || bytes == 0) return IRON_OK;
  if (workspace.address % iron_workspace_alignment != 0) {
    return iron_fail(error, IRON_BAD_BUFFER, "%s: the workspace is not aligned to %d bytes",
                     plan->entry, iron_workspace_alignment);
  }
  if (workspace.length >= bytes) return IRON_OK;
  return iron_fail(error, IRON_BAD_BUFFER,
                   "%s needs a workspace of %" PRIu64 " bytes, and was given %" PRIu64, plan->entry,
                   (uint64_t)bytes, (uint64_t)workspace.length);
}

static int iron_check_buffers(const iron_plan* plan, const iron_argument* arguments,
                              iron_error* error) {
  const iron_parameter* const all = plan->parameters;
  for (size_t i = 0; all[i].name != NULL; ++i) {
    const uint64_t start = arguments[i].word;
    const uint64_t end = start + ((uint64_t)arguments[i].length * all[i].element_bits + 7) / 8;
    const unsigned element_bytes = (all[i].element_bits + 7) / 8;
    if (element_bytes == 0) continue;
    if (start == 0 && end != 0) {
      return iron_fail(error, IRON_BAD_BUFFER, "%s: the buffer for '%s' is a null pointer",
                       plan->entry, all[i].name);
    }
    if (start % element_bytes != 0) {
      return iron_fail(error, IRON_BAD_BUFFER,
                       "%s: the buffer for '%s' is not aligned to its %u-byte elements",
                       plan->entry, all[i].name, element_bytes);
    }
    for (size_t k = 0; all[i].is_written && all[k].name != NULL; ++k) {
      const uint64_t other = arguments[k].word;
      if (k == i || all[k].element_bits == 0 || (all[i].may_alias && all[k].may_alias) ||
          other >= end ||
          start >= other + ((uint64_t)arguments[k].length * all[k].element_bits + 7) / 8)
        continue;
      return iron_fail(error, IRON_BAD_BUFFER, "%s writes '%s', which overlaps '%s'", plan->entry,
                       all[i].name, all[k].name);
    }
  }
  return IRON_OK;
}

static int iron_check_thread(const iron_plan* plan, const uint64_t* threads, const uint64_t* groups,
                             uint64_t is_last, const iron_argument* arguments, iron_error* error) {
  iron_thread thread;
  uint64_t in_group = 1;
  if (plan->check == NULL) return IRON_OK;
  for (int axis = 0; axis < 3; ++axis) {
    const uint64_t left = threads[axis] - is_last * (groups[axis] - 1) * plan->group[axis];
    thread.group_count[axis] = groups[axis];
    thread.group_size[axis] = left < plan->group[axis] ? left : plan->group[axis];
    thread.program_id[axis] = is_last * (threads[axis] - 1);
    thread.group_id[axis] = is_last * (groups[axis] - 1);
    thread.local_id[axis] = is_last * (thread.group_size[axis] - 1);
    in_group *= thread.group_size[axis];
  }
  thread.lane_id = is_last * (in_group - 1) % 32;
  thread.simd_id = is_last * (in_group - 1) / 32;
  return plan->check(&thread, arguments, error);
}

static int iron_submit(const iron_plan* plan, const iron_loaded* kernel, const uint64_t* threads,
                       const uint64_t* groups, iron_stream stream, uint64_t workspace,
                       iron_argument* arguments, iron_error* error) {
  uint32_t grid_size[3] = {(uint32_t)threads[0], (uint32_t)threads[1], (uint32_t)threads[2]};
  void* failure = kernel->failure;
  unsigned char room[(iron_max_maps + 2) * iron_map_bytes];
  unsigned char* const maps = room + (0 - (uintptr_t)room) % iron_map_bytes;
  // In the order of `iron_hidden`.
  void* const hidden[iron_max_hidden + 1] = {NULL, grid_size, &failure, maps, &workspace};
  void* values[iron_max_parameters + iron_max_hidden];
  size_t count = 0;
  for (; plan->parameters[count].name != NULL; ++count) values[count] = &arguments[count].word;
  for (const iron_hidden* one = plan->hidden; *one != iron_hidden_end; ++one)
    values[count++] = hidden[*one];
  if (plan->map_count > 0) {
    const uint32_t usable = plan->encode_maps(arguments, maps);
    if ((plan->required_maps & ~usable) != 0) {
      return iron_fail(error, IRON_REFUSED,
                       "%s refuses this launch: it was built for views that TMA can take",
                       plan->entry);
    }
    memcpy(maps + (size_t)plan->map_count * iron_map_bytes, &usable, sizeof usable);
  }
  const int status = cuLaunchKernel(kernel->function, (unsigned)groups[0], (unsigned)groups[1],
                                    (unsigned)groups[2], plan->real_group_threads, 1, 1,
                                    plan->dynamic_shared_bytes, stream, values, NULL);
  return iron_driver(plan, "launch", status, error);
}

static int iron_launch(const iron_plan* plan, const iron_loaded* kernel, const iron_grid* grid,
                       iron_stream stream, iron_buffer workspace, iron_argument* arguments,
                       iron_error* error) {
  uint64_t threads[3] = {0, 0, 0}, groups[3] = {0, 0, 0};
  const char* broken = iron_measure(plan, grid, threads, groups);
  int status;
  if (broken != NULL) return iron_bad_grid(plan, grid, broken, error);
  status = iron_check_buffers(plan, arguments, error);
  if (iron_is_empty(threads)) return status;
  if (status == 0) status = iron_check_thread(plan, threads, groups, 0, arguments, error);
  if (status == 0) status = iron_check_thread(plan, threads, groups, 1, arguments, error);
  if (status == 0 && plan->check_assumptions != NULL)
    status = plan->check_assumptions(groups, arguments, error);
  if (status == 0) status = iron_enter(plan, kernel, error);
  if (status != 0) return status;
  broken = iron_real_groups(plan, kernel->resident_groups,
                            workspace.address != 0 ? plan->max_parts : 1, threads, groups);
  status = broken != NULL ? iron_bad_grid(plan, grid, broken, error)
                          : iron_check_workspace(plan, kernel, workspace, error);
  if (status == 0)
    status =
        iron_submit(plan, kernel, threads, groups, stream, workspace.address, arguments, error);
  iron_leave();
  return status;
}

// provides: iron_encode_map
// Describes a view to TMA, and returns the map's bit if that and the driver take
// it. The kernel copies the rest itself.
static uint32_t iron_encode_map(unsigned char* maps, unsigned which, iron_argument tensor, int type,
                                unsigned element_bytes, int is_unbounded, uint64_t rows,
                                uint64_t columns, uint64_t row_stride, uint32_t box_rows,
                                uint32_t box_columns) {
  enum { promote_to_128_bytes = 2, step = 16 };
  const uint64_t address = tensor.word, pitch = row_stride * element_bytes;
  // The third axis says where the view starts, unless it fills its tensor.
  const int can_move = is_unbounded || (rows - 1) * pitch + columns * element_bytes + step <=
                                           tensor.length * element_bytes;
  const uint64_t sizes[3] = {columns, rows, can_move ? UINT64_C(1) << 31 : 1};
  const uint64_t strides[2] = {pitch, can_move ? (uint64_t)step : rows * pitch};
  const uint32_t box[3] = {box_columns, box_rows, 1}, steps[3] = {1, 1, 1};
  const unsigned row_bytes = box_columns * element_bytes;
  if ((address | strides[0]) % step != 0 || address == 0 || rows == 0 || columns == 0 ||
      row_stride == 0 || row_stride >= UINT64_C(1) << 31)
    return 0;
  const int status = cuTensorMapEncodeTiled(
      maps + (size_t)which * iron_map_bytes, type, 3, (void*)(uintptr_t)address, sizes, strides,
      box, steps, 0, row_bytes == 128 ? 3 : (int)row_bytes / 32, promote_to_128_bytes, 0);
  return status == 0 ? UINT32_C(1) << which : 0;
}

// provides: iron_check_access
// `sign` is the index's sign bit, or 0 if it has none.
static int iron_check_access(const char* site, const char* name, size_t length, uint64_t index,
                             uint64_t sign, uint64_t width, iron_error* error) {
  const int is_negative = (index & sign) != 0, starts_inside = !is_negative && index < length;
  if (starts_inside && width <= length - index) return IRON_OK;
  if (starts_inside) index += width - 1;
  return iron_fail(error, IRON_BAD_BUFFER,
                   "%s would access %s[%s%" PRIu64 "], and that buffer has %" PRIu64 " element%s",
                   site, name, is_negative ? "-" : "", is_negative ? 2 * sign - index : index,
                   (uint64_t)length, length == 1 ? "" : "s");
}
