#include "metal_host/core/host_call.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "support/files.h"
#include "support/parse.h"
#include "support/process.h"
#include "support/text.h"

namespace iron::metal_host {
namespace {

struct Frame {
  std::string function;
  abi::host::Location location;
};

bool is_a_librarys(std::string_view file) {
  return std::ranges::any_of(std::array{"libiron", "libobjc.", "libgnustep-", "libdispatch.",
                                        "libBlocksRuntime.", "libc.", "libstdc++."},
                             [&](const char* start) { return file.starts_with(start); });
}

// Inlined calls give several frames, from the innermost out.
std::vector<Frame> look_up(const char* address) {
  Dl_info symbol{};
  link_map* object = nullptr;
  if (::dladdr1(address, &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0)
    return {};
  const Path file = *object->l_name != '\0' ? Path(object->l_name) : this_program();
  if (is_a_librarys(file.filename().string())) return {};
  const std::string offset =
      formatted("{:#x}", reinterpret_cast<std::uintptr_t>(address) - object->l_addr);
  const Completed done = run_process(
      {.arguments = {"addr2line", "--functions", "--demangle", "--inlines", "--exe", file, offset},
       .stderr_file = "/dev/null"});
  const std::vector<std::string> lines = split(done.output, '\n');
  std::vector<Frame> frames;
  for (std::size_t i = 0; i + 1 < lines.size(); i += 2) {
    const std::string place = lines[i + 1].substr(0, lines[i + 1].find(" (discriminator"));
    const std::size_t colon = place.rfind(':');
    const auto line = static_cast<unsigned>(parse_natural(place.substr(colon + 1)).value_or(0));
    const std::string function = lines[i].substr(0, lines[i].find('('));
    frames.push_back({function,
                      {line != 0 ? place.substr(0, colon)
                                 : formatted("{}({})", file.filename().string(), function),
                       line}});
  }
  return frames;
}

const std::vector<Frame>& frames_at(void* return_address) {
  static std::mutex mutex;
  static auto* const known = new std::map<void*, std::vector<Frame>>;
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = known->try_emplace(return_address);
  if (is_new) entry->second = look_up(static_cast<const char*>(return_address) - 1);
  return entry->second;
}

// A template's name starts with its result's type.
bool is_of_metal_cpp(const Frame& frame) {
  const Path folder = Path(frame.location.file).parent_path().filename();
  return frame.function.starts_with("MTL::") || frame.function.starts_with("NS::") ||
         frame.function.find("NS::Object::sendMessage") != std::string::npos ||
         (frame.location.file.ends_with(".hpp") && (folder == "Metal" || folder == "Foundation"));
}

}  // namespace

HostCall HostCall::here() {
  HostCall call;
  ::backtrace(call.returns_.data(), static_cast<int>(call.returns_.size()));
  return call;
}

abi::host::Site HostCall::site() const {
  constexpr std::size_t most_frames = 3;
  abi::host::Site site;
  for (void* address : returns_) {
    if (address == nullptr) break;
    for (const Frame& frame : frames_at(address)) {
      if (is_of_metal_cpp(frame)) continue;
      site.push_back(frame.location);
      if (frame.function == "main" || site.size() == most_frames) return site;
    }
  }
  if (site.empty()) site.push_back({this_program().filename()});
  return site;
}

}  // namespace iron::metal_host
