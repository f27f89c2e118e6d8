#include "metal_host/core/capture.h"

#include <unistd.h>

#include <algorithm>
#include <bit>

#include "metal_host/core/packed_texture.h"
#include "runtime/msl/metal_program.h"
#include "support/hash.h"
#include "support/npy/npy_header.h"
#include "support/numbers.h"

namespace iron::metal_host {
namespace {

namespace fs = std::filesystem;
using Kind = abi::MetalParameter::Kind;

std::string text_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string sides_of(Dim3 size) { return formatted("{},{},{}", size.x, size.y, size.z); }

// Files keep their places relative to each other, so that their `#include`s still work.
Path saved_path(const std::string& original) { return "source" / Path(original).relative_path(); }

// A kernel's name can be any text.
std::string folder_name(std::string kernel) {
  constexpr std::size_t longest = 100;
  std::ranges::replace_if(kernel, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return kernel.substr(0, longest);
}

}  // namespace

Capture::Capture(const Dispatch& dispatch, Dim3 count) : pipeline_(dispatch.origin.pipeline.get()) {
  add_sources();
  add_flag(dispatch.counts_threads ? "--threads" : "--groups", sides_of(count));
  add_flag("--group-size", sides_of(dispatch.group));
  for (const auto& [index, value] : pipeline_->function().constants)
    add_flag("--constant", formatted("{}={}", index, value));
  auto given = dispatch.arguments.begin();
  for (const abi::MetalParameter& parameter : pipeline_->reflection().parameters)
    add_argument(parameter.name.empty() ? std::to_string(parameter.index) : parameter.name,
                 parameter, *given++);
}

void Capture::add_flag(std::string_view flag, const std::string& value) {
  flags_ += formatted(" \\\n  {} {}", flag, shell_word(value));
}

void Capture::add_sources() {
  const abi::MetalRequest& request = pipeline_->request();
  for (const auto& [path, text] : request.files) files_[saved_path(path)] = text;
  flags_ = formatted("{} {}", shell_word(saved_path(request.path).string()),
                     shell_word(pipeline_->reflection().name));
  if (request.fast_math) flags_ += *request.fast_math ? " --fast-math" : " --no-fast-math";
  if (!request.standard.empty()) add_flag("--std", request.standard);
  for (const std::string& define : request.defines) add_flag("-D", define);
  for (const std::string& folder : request.include_paths) add_flag("-I", saved_path(folder));
  for (const std::string& file : request.preincludes)
    add_flag("--include", request.files.contains(file) ? saved_path(file).string() : file);
  for (const std::string& file : request.links) add_flag("--link", saved_path(file));
}

void Capture::add_argument(const std::string& key, const abi::MetalParameter& parameter,
                           const Given& given) {
  if (given.sampler)
    add_flag("--sampler", formatted("{}={}", key, device::words_of(*given.sampler)));
  if (given.threadgroup_bytes != 0)
    add_flag("--threadgroup-memory", formatted("{}={}", key, given.threadgroup_bytes));
  const Resource* resource = given.memory.resource.get();
  if (resource == nullptr) return;
  if (resource->texture) return add_texture(key, parameter, *resource);
  if (!parameter.members.empty()) return add_members(key, parameter, given.memory);
  // Two views of one buffer stay so.
  const auto [name, is_new] =
      buffer_names_.try_emplace(resource, formatted("buffer-{}", buffer_names_.size()));
  if (is_new) {
    files_[name->second + ".bin"] = text_of({resource->memory.get(), resource->bytes});
    add_flag("--buffer", formatted("{0}=raw:{0}.bin", name->second));
  }
  add_flag("--buffer", formatted("{}=@{}+{}", key, name->second, given.memory.offset));
}

void Capture::add_texture(const std::string& key, const abi::MetalParameter& parameter,
                          const Resource& texture) {
  const TextureLayout layout = texture.texture.value_or(TextureLayout());
  const bool has_rows = layout.type != abi::TextureType::texture1d_array;
  std::vector<std::size_t> shape{layout.size.z, has_rows ? layout.size.y : layout.size.z,
                                 layout.size.x, layout.channels};
  shape.erase(shape.begin(), shape.end() - device::axes_of(parameter) - 1);
  const std::string file = formatted("texture-{}.npy", files_.size());
  files_[file] = npy::to_bytes({npy::Type::of(layout.dtype), shape}) +
                 text_of(packed_texels(layout, texture.memory.get()));
  add_flag("--texture", formatted("{}={}", key, file));
}

// Addresses mean nothing in another process, so an argument buffer is given part by part.
void Capture::add_members(const std::string& key, const abi::MetalParameter& parameter,
                          const Position& start) {
  constexpr std::size_t most_elements = 256;
  const std::size_t elements = std::min(start.bytes_left() / parameter.element_bytes,
                                        parameter.is_reference ? 1 : most_elements);
  for (std::size_t i = 0; i < elements; ++i) {
    const std::span<const std::byte> element(start.data() + (i * parameter.element_bytes),
                                             parameter.element_bytes);
    const std::string prefix = parameter.is_reference ? key : formatted("{}[{}]", key, i);
    for (const abi::MetalField& field : parameter.fields) {
      std::vector<std::string> values;
      for (std::size_t j = 0; j < field.count; ++j)
        values.push_back(
            number_text(field.dtype, read_element(element.subspan(field.offset), field.dtype, j)));
      add_flag("--constant", formatted("{}.{}={}", prefix, field.path, join(values, ",")));
    }
    for (const abi::MetalParameter& member : parameter.members) {
      const std::uint64_t word = read_element(element.subspan(member.offset), u64, 0);
      const Given given = member.kind == Kind::sampler
                              ? Given{.sampler = std::bit_cast<Sampler>(word)}
                              : Given{resolve(word).value_or(Position())};
      add_argument(formatted("{}.{}", prefix, member.name), member, given);
    }
  }
}

void Capture::save(const Path& parent) const {
  make_directories(parent);
  Path folder;
  for (unsigned number = 1; folder.empty() || !fs::create_directory(folder); ++number)
    folder = parent / formatted("{}-{}", folder_name(pipeline_->reflection().name), number);
  for (const auto& [path, contents] : files_) write_file(folder / path, contents);
  const Path script = folder / "run";
  write_file(script,
             formatted("#!/bin/sh\ncd \"$(dirname \"$0\")\" && exec iron run {} \"$@\"\n", flags_));
  fs::permissions(script, fs::perms::owner_exec, fs::perm_options::add);
  write_all(STDERR_FILENO, formatted("iron: to repeat this dispatch alone, run {}\n",
                                     shell_word(script.string())));
}

}  // namespace iron::metal_host
