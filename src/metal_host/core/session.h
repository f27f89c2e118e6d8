// What the environment asks of this process, and the launcher that all of its dispatches share.
#pragma once

#include "runtime/sim/host_launcher.h"

namespace iron::metal_host {

struct Session {
  /// The first call reads the environment, and stops the program if a variable is wrong
  static Session& get();

  std::string device = "sim";  ///< Or "cpu"
  bool checks = false;         ///< Whether that is `sim`
  Path records;                ///< These three are empty unless they are asked for.
  Path updated_baseline;
  Path captures;
  device::HostLauncher launcher;
};

}  // namespace iron::metal_host
