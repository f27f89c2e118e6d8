// What Iron asks of `iron-metal`, and what it learns about a Metal file and its kernels.
//
// `iron-metal REQUEST REPLY` reads one CBOR file and writes the other. It exits 0 whenever it has
// written a reply, even one that refuses the source. `iron-metal -E REQUEST FLAG...` only
// preprocesses.
#pragma once

#include <iron/dtype.h>

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace iron::abi {

/// The most threadgroup memory that a kernel has on an Apple GPU
inline constexpr std::size_t max_threadgroup_bytes = 32 << 10;

enum class MetalTask : std::uint8_t {
  check,           ///< Compile every kernel as far as finding its errors
  checked_host,    ///< Make a shared library of one kernel, for `sim`
  unchecked_host,  ///< The same, for `cpu`
  ptx,             ///< Make PTX of one kernel, as ptx_code.h describes
  describe,  ///< Describe one kernel as its function constants specialise it, and make no code
};

struct MetalConstantValue {
  std::string key;    ///< A function constant's name or index. Any other key is ignored.
  std::string value;  ///< "true", "-3" or "0.5", or a vector's components with commas between
};

struct MetalRequest {
  MetalTask task = MetalTask::check;
  std::string path;
  std::optional<std::string> text = {};  ///< The source, in place of the file's
  std::vector<std::string> include_paths = {};
  std::vector<std::string> defines = {};  ///< NAME or NAME=VALUE
  std::optional<bool> fast_math = {};     ///< Unset, code is computed as safe and checked as fast
  std::string standard = {};              ///< As `-std=` takes it, or "" for the default
  std::vector<std::string> preincludes = {};
  std::vector<std::string> links = {};  ///< Files that may define what this one only declares
  std::string kernel = {};              ///< Its `host_name`, or else its function's name
  std::vector<MetalConstantValue> constants = {};
  std::string linker = {};     ///< A C or C++ compiler, which links the library
  unsigned capability = 0;     ///< Of the GPU that PTX is for: 90 is sm_90
  std::string libdevice = {};  ///< NVIDIA's maths as bitcode, or "" if this machine has none
  std::string output = {};     ///< Where the library or the PTX goes

  /// Texts that stand for files, whatever is at their paths. They are not among a reply's inputs.
  std::map<std::string, std::string> files = {};
  bool links_later = false;  ///< If so, a check accepts what is declared and never defined
  bool zeroes_unset_constants = false;  ///< Or else a kernel that uses one is refused
};

/// Whether the code follows what Metal leaves unspecified. Emitted MSL has the DSL's rules instead.
inline bool checks_language(const MetalRequest& request) {
  return request.task == MetalTask::checked_host && !request.text;
}

/// Consecutive scalars in a struct: one, or those of an array, a vector or a matrix
struct MetalField {
  std::string path;  ///< "ne00", "inner.size" or "pairs[1].first"
  std::size_t offset = 0;
  DType dtype = f32;
  std::size_t count = 1;
  unsigned id = 0;  ///< As an argument encoder counts
};

/// In the order of `__iron_texture_type`
enum class TextureType : std::uint8_t {
  texture1d,
  texture1d_array,
  texture2d,
  texture2d_array,
  texture3d,
  texturecube,
  texturecube_array,
  texture_buffer,
};

/// What the host binds, or a built-in. An array of textures is one of these for each element.
struct MetalParameter {
  enum class Kind : std::uint8_t { buffer, threadgroup, texture, sampler, builtin };
  enum class Element : std::uint8_t { scalar, vector, atomic, structure, untyped };

  std::string name;
  std::string type;  ///< As Metal spells it, for messages
  Kind kind = Kind::buffer;
  unsigned index = 0;          ///< Among those of its kind
  std::string attribute = {};  ///< A built-in's, such as "thread_position_in_grid"

  // What it points or refers to, a texture's components, or a built-in's own type. An array counts
  // as its elements, and a matrix as a vector.
  Element element = Element::untyped;
  std::optional<DType> dtype = {};  ///< Of the scalars, unless it is a structure or untyped
  unsigned components = 1;
  std::size_t element_bytes = 1;
  std::size_t alignment = 1;
  std::vector<MetalField> fields = {};

  bool is_reference = false;
  bool is_const = false;     ///< In `constant` memory, `const`, or a texture that is only read
  bool is_used = true;       ///< By the kernel as its function constants specialise it
  bool is_coherent = false;  ///< Whether fences can show its memory to other groups

  TextureType texture = TextureType::texture2d;
  std::optional<unsigned> rank = {};  ///< Of a buffer that is a `tensor`

  /// The pointers, textures, samplers and tensors in an element. Each is named as a field is, and
  /// takes 8 bytes from its `offset`. Its `index` is its id.
  std::vector<MetalParameter> members = {};
  std::size_t offset = 0;
};

struct MetalFunctionConstant {
  std::string name;
  unsigned index = 0;
  DType dtype = boolean;
  unsigned components = 1;
};

/// A log's format, or an assertion's condition
struct MetalMessage {
  std::string text;
  std::string file;
  unsigned line = 0;
  bool is_error = false;
};

struct MetalKernel {
  std::string name;
  std::string file;
  unsigned line = 0;
  std::vector<MetalParameter> parameters;
  std::optional<unsigned> max_threads = {};  ///< From `max_total_threads_per_threadgroup`
  std::size_t threadgroup_bytes = 0;         ///< Of its own variables
  std::vector<MetalMessage> messages = {};   ///< Those that its PTX refers to by number
  std::optional<std::array<unsigned, 3>> required_threads = {};
  std::vector<std::string> zeroed_constants = {};  ///< As "'name' (index 3)"
};

struct MetalInput {
  std::string path;
  std::string digest;  ///< Of the bytes that were compiled, or "" for a file sought and not found
};

struct MetalReply {
  enum class Status : std::uint8_t {
    compiled,
    bad_source,   ///< `diagnostics` has the compiler's words
    bad_request,  ///< `diagnostics` names the unknown kernel, or the missing or unfit constant
  };

  Status status = Status::compiled;
  std::string diagnostics;
  std::vector<std::string> kernels;  ///< The name of every kernel in the file
  std::vector<MetalFunctionConstant> constants;
  std::optional<MetalKernel> kernel;
  std::vector<MetalInput> inputs;       ///< Every file that the result depends on
  std::vector<MetalKernel> signatures;  ///< Of every kernel, after a check
  std::vector<std::string> linked;      ///< Those of the request's `links` that were needed
  bool has_imports = false;             ///< Whether a check that links later found any
};

/// Return `__METAL_VERSION__` for a value of `-std=`, or throw an `Error` that lists the values
unsigned language_version(std::string_view standard);

/// A file and its headers as `metal -c` found them, and what a check learned of them
struct MetalObject {
  MetalRequest request;
  MetalReply reply;
};

std::string to_cbor(const std::vector<MetalObject>& objects);
std::vector<MetalObject> parse_metal_objects(std::string_view cbor);
std::string to_cbor(const MetalRequest& request);
std::string to_cbor(const MetalReply& reply);
MetalRequest parse_metal_request(std::string_view cbor);
MetalReply parse_metal_reply(std::string_view cbor);

}  // namespace iron::abi
