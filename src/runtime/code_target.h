#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace iron::device {

/// A kind of device that code was compiled for ahead of time
struct CodeTarget {
  std::string device;

  // The device as its setups see it, wherever they run: they must choose the same kernels.
  std::string hardware = {};
  unsigned processors = 0;
  std::size_t shared_bytes = 0;

  std::string compiler = {};  ///< On `cuda`, the NVRTC that made its cubins, if it has any
  int capability = 0;         ///< On `cuda`, 90 is sm_90
  int driver = 0;             ///< On `cuda`, the oldest: 12080 is CUDA 12.8
  std::vector<std::string> features = {};  ///< On `cpu` and `sim`, what the processor must have
};

}  // namespace iron::device
