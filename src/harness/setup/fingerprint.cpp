#include "harness/setup/fingerprint.h"

#include <dlfcn.h>
#include <iron/tune/space.h>

#include <algorithm>

#include "runtime/tuning/fingerprint.h"
#include "support/executable.h"
#include "support/files.h"
#include "support/hash.h"
#include "support/text.h"

namespace iron::runner {
namespace {

std::string text_of(const detail::LaunchData& launch) {
  std::string text = device::fingerprint_of(launch.kernel, launch.constants) +
                     tune::candidate_id(launch.constants);
  if (launch.grid) {
    const Grid grid = launch.grid(launch.constants);
    text += formatted(" {} {}", to_string(grid.thread_count()), to_string(grid.group_size()));
  }
  for (const auto* views : {&launch.views, &launch.textures}) {
    for (const auto& [key, view] : *views) {
      text +=
          formatted(" {}={}+{}:{}x{}", key, view.buffer, view.byte_offset, view.width, view.height);
      if (view.slices != 1) text += formatted("x{}", view.slices);
      if (view.byte_length) text += formatted(":{}", *view.byte_length);
      for (const std::size_t size : view.shape.value_or(std::vector<std::size_t>()))
        text += formatted(",{}", size);
    }
  }
  for (const auto& [key, length] : launch.threadgroup_memory)
    text += formatted(" {}={}", key, length.value);
  return text;
}

template <class Function>
std::string digest_of_library_with(Function* function) {
  Dl_info info{};
  const bool is_shared = ::dladdr(reinterpret_cast<const void*>(function), &info) != 0 &&
                         Path(info.dli_fname).has_parent_path();
  return is_shared ? digest({read_file(info.dli_fname)}) : program_digest();
}

}  // namespace

// Random contents count as one, so that another `--seed` finds the same candidates.
std::string fingerprint_of(const BufferSource& buffer) {
  std::string contents = buffer.is_zeros() ? "zeros" : "random";
  if (detail::Access::holds_bytes(buffer)) {
    contents.resize(buffer.size_bytes());
    buffer.copy_to(std::as_writable_bytes(std::span(contents)));
  }
  return digest(
      {buffer.name(), to_string(buffer.dtype()), std::to_string(buffer.size()), contents});
}

std::string fingerprint_of(const detail::SetupData& setup) {
  std::string text;
  for (const detail::LaunchData& launch : setup.launches) text += text_of(launch) + '\n';
  for (const auto* buffers : {&setup.buffers, &setup.expected}) {
    for (const BufferSource& buffer : *buffers) text += fingerprint_of(buffer);
  }
  const measure::Tolerance tolerance = setup.tolerance.value_or(measure::Tolerance());
  return digest({text, join({setup.outputs.begin(), setup.outputs.end()}),
                 formatted("{} {}", tolerance.relative, tolerance.absolute.value_or(-1))});
}

const std::string& library_digest() {
  static const std::string known = digest(
      {digest_of_library_with(&device::fingerprint_of), digest_of_library_with(&library_digest)});
  return known;
}

const std::string& program_digest() {
  static const std::string known = digest({read_file(running_executable())});
  return known;
}

}  // namespace iron::runner
