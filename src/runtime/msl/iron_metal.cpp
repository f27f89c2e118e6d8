#include "runtime/msl/iron_metal.h"

#include <dlfcn.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "abi/source_limits.h"
#include "support/errors.h"
#include "support/process.h"

namespace iron::device {
namespace {

// Returns libiron, or an empty path if this code was linked into a program found on the PATH.
Path this_library() {
  static const char inside = 0;
  Dl_info info{};
  if (::dladdr(&inside, &info) == 0 || !Path(info.dli_fname).has_parent_path()) return {};
  std::error_code moved;
  return std::filesystem::canonical(info.dli_fname, moved);
}

// A package may be unpacked on a machine that lacks LLVM. Trying takes longer than a cached kernel,
// so it is skipped if the libraries are where they were when Iron was built.
std::string reason_it_cannot_start(const Path& program) {
  constexpr int loader_failed = 127;
  if (std::error_code absent; std::filesystem::exists(IRON_CLANG_LIBRARY, absent)) return "";
  const Completed done = run_process({.arguments = {program}, .merge_stderr = true});
  return done.status.code == loader_failed || done.status.signal != 0
             ? std::string(trim(done.output))
             : "";
}

// A setup asks for all its kernels at once, and each compiler takes hundreds of megabytes.
class CompilerSlot {
 public:
  CompilerSlot() {
    std::unique_lock lock(mutex);
    freed.wait(lock, [] { return taken < std::max(1U, std::thread::hardware_concurrency()); });
    ++taken;
  }
  CompilerSlot(const CompilerSlot&) = delete;
  CompilerSlot& operator=(const CompilerSlot&) = delete;
  ~CompilerSlot() {
    const std::scoped_lock lock(mutex);
    --taken;
    freed.notify_one();
  }

 private:
  static inline std::mutex mutex;
  static inline std::condition_variable freed;
  static inline unsigned taken = 0;
};

}  // namespace

Path find_iron_metal() {
  if (const std::string chosen = environment("IRON_METAL"); !chosen.empty()) {
    const Path found = find_program(chosen);
    if (found.empty()) throw system_error("IRON_METAL is '{}', which is not a program", chosen);
    return found;
  }
  static const Path library = this_library();
  for (const Path& own : {library, this_program()}) {
    if (own.empty()) continue;
    Path found = find_program(own.parent_path().parent_path() / "libexec/iron/iron-metal");
    if (found.empty()) continue;
    static const std::string problem = reason_it_cannot_start(found);
    if (problem.empty()) return found;
    throw system_error(
        "iron-metal needs the libraries of LLVM 22 and clang (on Debian, libclang-cpp22): {}",
        problem);
  }
  throw system_error(
      "this Iron has no iron-metal, which compiles Metal: run `make setup` for LLVM 22 and clang's libraries, and build Iron again");
}

abi::MetalReply ask_iron_metal(const abi::MetalRequest& request) {
  const CompilerSlot slot;
  const TemporaryDirectory folder;
  const Path asked = folder.path() / "request";
  const Path answered = folder.path() / "reply";
  write_file(asked, abi::to_cbor(request));
  const Completed done =
      run_process({.arguments = {find_iron_metal(), asked, answered}, .merge_stderr = true});
  if (done.status.succeeded() && std::filesystem::exists(answered))
    return abi::parse_metal_reply(read_file(answered));
  const std::string_view words = trim(done.output);
  if (done.status.code == abi::past_limit_status)
    throw Error(Error::Kind::compile, formatted("cannot compile {}: {}", request.path, words));
  throw Error(Error::Kind::compile,
              formatted("iron-metal {} while compiling {}{}{}", done.status.describe(),
                        request.path, words.empty() ? "" : ":\n", words));
}

}  // namespace iron::device
