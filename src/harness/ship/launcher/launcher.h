// A C header and source that launch one CUDA kernel, with nothing but the driver.
#pragma once

#include <string>

#include "compiler/generate.h"

namespace iron::runner::launcher {

struct Subject {
  std::string name;  ///< Of the two files, and the start of all that they declare
  device::Generated generated;
  SourceLine line;
  Constants constants;                ///< What the kernel was given, and what its winner chose
  std::vector<std::string> defaults;  ///< Its other `Constant`s
  std::string tuned_for;              ///< Empty if no winner was used
  int capability = 0;
  bool is_portable = false;  ///< Whether the code is PTX, for that architecture and later ones
};

/// Return the name of a kernel's launcher. Throws an `Error` if the prefix cannot start a C name.
std::string name_for(std::string_view prefix, std::string_view entry);

std::string header_for(const Subject& subject);

/// `code` is the PTX or the cubin, and `compiler` the version of NVRTC that made it
std::string source_for(const Subject& subject, std::string_view code, std::string_view compiler);

}  // namespace iron::runner::launcher
