#pragma once

#include <iron/error.h>

#include <string>

#include "runtime/cuda/nvrtc.h"

namespace iron::testing {

/// Return the reason to skip a test that compiles CUDA, or nothing
inline std::string why_no_nvrtc() {
  try {
    device::cuda::nvrtc_version();
    return "";
  } catch (const Error& missing) {
    return missing.what();
  }
}

}  // namespace iron::testing
