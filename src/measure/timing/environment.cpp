#include <iron/measure/loop.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <ctime>
#include <thread>

#ifdef __linux__
#include <sched.h>
#endif

#include "support/hash.h"
#include "support/processor_name.h"
#include "support/text.h"

namespace iron::measure {
namespace {

std::uint64_t usable_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    return static_cast<std::uint64_t>(CPU_COUNT(&allowed));
#endif
  return std::thread::hardware_concurrency();
}

std::string utc_text(std::chrono::system_clock::time_point time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  ::gmtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", &parts)};
}

}  // namespace

events::Environment environment_snapshot() {
  utsname system{};
  ::uname(&system);
  const auto now = std::chrono::system_clock::now();
  events::Environment snapshot;
  snapshot.device = "cpu";
  snapshot.os = system.sysname;
  snapshot.architecture = system.machine;
  snapshot.cpu = snapshot.hardware = processor_name();
  snapshot.cores = usable_cores();
  snapshot.compiler = __VERSION__;
  snapshot.hostname = system.nodename;
  snapshot.timestamp = utc_text(now);
  snapshot.revision = environment("IRON_REVISION");
  snapshot.run_id =
      digest({snapshot.hostname, formatted("{} {}", ::getpid(), now.time_since_epoch().count())})
          .substr(0, 16);
  return snapshot;
}

}  // namespace iron::measure
