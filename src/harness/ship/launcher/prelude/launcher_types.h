// What the header of each C launcher declares. Several may be included together.

#ifndef IRON_LAUNCHER_TYPES
#define IRON_LAUNCHER_TYPES

// What a call returns. A positive number is the driver's CUresult.
enum {
  IRON_OK = 0,
  IRON_NOT_LOADED = -1,
  IRON_WRONG_GPU = -2,
  IRON_BAD_GRID = -3,
  IRON_BAD_BUFFER = -4,  // Null, misaligned, too short, or overlapping one that is written
  IRON_REFUSED = -5,     // The kernel requires something else of its scalars or its grid
  IRON_ASSERTION_FAILED = -6
};

// Why a call failed. Each call takes a pointer to one, or NULL.
typedef struct {
  char message[512];
} iron_error;

// A CUstream or a cudaStream_t. NULL is the default stream.
typedef struct CUstream_st* iron_stream;

// Device memory. The length counts elements, and not bytes.
typedef struct {
  uint64_t address;
  size_t length;
} iron_buffer;

// From a CUdeviceptr.
static inline iron_buffer iron_at_address(uint64_t address, size_t length) {
  const iron_buffer buffer = {address, length};
  return buffer;
}

// From what cudaMalloc gives.
static inline iron_buffer iron_at_pointer(const void* pointer, size_t length) {
#ifdef __cplusplus
  return iron_at_address(reinterpret_cast<uintptr_t>(pointer), length);
#else
  return iron_at_address((uintptr_t)pointer, length);
#endif
}

typedef enum { IRON_GROUPS, IRON_AT_LEAST, IRON_EXACTLY } iron_grid_unit;

typedef struct {
  uint64_t size[3];
  iron_grid_unit unit;
} iron_grid;

// This many groups.
static inline iron_grid iron_groups(uint64_t x, uint64_t y, uint64_t z) {
  const iron_grid grid = {{x, y, z}, IRON_GROUPS};
  return grid;
}

// This many threads, rounded up to whole groups.
static inline iron_grid iron_at_least(uint64_t x, uint64_t y, uint64_t z) {
  const iron_grid grid = {{x, y, z}, IRON_AT_LEAST};
  return grid;
}

// This many threads, and no more.
static inline iron_grid iron_exactly(uint64_t x, uint64_t y, uint64_t z) {
  const iron_grid grid = {{x, y, z}, IRON_EXACTLY};
  return grid;
}

// Only the launcher uses these fields.
typedef struct {
  void* context;
  void* module;
  void* function;
  void* failure;
  uint64_t resident_groups;
} iron_loaded;

#endif
