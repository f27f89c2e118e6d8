// All that Iron asks of Metal. `framework.mm` passes it on to the system, and decides nothing.
#pragma once

#include <iron/grid.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "abi/metal.h"

namespace iron::device::apple {

/// One of Metal's objects, which lives as long as any copy of this
using Object = std::shared_ptr<void>;

struct GpuTraits {
  std::string name;
  std::string system;         ///< "macOS 15.1"
  unsigned apple_family = 0;  ///< The latest that it claims: 7 for an M1, and 0 for none
  std::size_t max_buffer_bytes = 0;
  std::size_t threadgroup_bytes = 0;
  std::optional<unsigned> cores = {};

  /// Whether it is a virtual machine's, which claims less than it can do and keeps no shader log
  bool is_virtual() const { return name.find("Paravirtual") != std::string::npos; }
};

/// Memory that both the host and the GPU can reach
struct SharedBuffer {
  Object object;
  std::byte* contents = nullptr;
  std::uint64_t gpu_address = 0;
};

struct PipelineRequest {
  struct Constant {
    abi::MetalFunctionConstant declaration;
    std::vector<std::uint8_t> bytes;  ///< As Metal lays out its type
  };

  std::string_view metallib;
  std::string function;
  std::vector<Constant> constants = {};
  std::size_t threads = 0;  ///< A size of group that its registers must allow, or 0
};

struct Pipeline {
  Object object;
  std::size_t max_threads = 0;
  std::size_t static_threadgroup_bytes = 0;
};

struct Dispatch {
  struct Buffer {
    unsigned index;
    Object object;
    std::size_t offset;
  };
  struct Bytes {
    unsigned index;
    std::vector<std::byte> value;
  };
  struct Threadgroup {
    unsigned index;
    std::size_t length;
  };
  /// Its packed texels are copied from a buffer before the dispatch, and back if it may write them
  struct Texture {
    Buffer texels;
    abi::TextureType type;
    Dim3 size;  ///< The last is its slices
    unsigned channels;
    DType dtype;
    bool is_normalized;
    bool is_written;
  };
  struct Sampler {
    unsigned index;
    std::array<std::uint8_t, 8> state;  ///< As `__iron_sampler` in the standard library
  };

  Object pipeline;
  bool counts_threads = false;  ///< Whether `count` is of threads, or of whole groups
  Dim3 count;
  Dim3 group;
  std::vector<Buffer> buffers = {};
  std::vector<Bytes> bytes = {};
  std::vector<Threadgroup> threadgroups = {};
  std::vector<Texture> textures = {};
  std::vector<Sampler> samplers = {};
  std::vector<Object> reachable = {};  ///< Buffers that pointers in its own may lead to
};

struct LogMessage {
  std::string text;
  bool is_error = false;
};

/// What became of a command buffer
struct Completion {
  std::optional<std::string> failure = {};  ///< In Metal's words
  double start_seconds = 0;                 ///< By the GPU's account. Both are 0 if it gives none.
  double end_seconds = 0;
  std::vector<LogMessage> log = {};
};

/// Any thread may call these, but only one at a time `run`. They throw an `Error` if Metal refuses.
class Gpu {
 public:
  Gpu() = default;
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  virtual ~Gpu() = default;

  virtual GpuTraits traits() const = 0;
  virtual SharedBuffer allocate(std::size_t bytes) = 0;
  virtual Pipeline make_pipeline(const PipelineRequest& request) = 0;

  /// Have the GPU write over a whole buffer, and wait for it
  virtual void overwrite(const Object& buffer) = 0;

  /// Run these one after another in one command buffer, and wait for it
  virtual Completion run(std::span<const Dispatch> dispatches) = 0;
};

/// Return this machine's GPU, or throw an `Error` that says why there is none
std::shared_ptr<Gpu> system_gpu();

}  // namespace iron::device::apple
