#pragma once

#include <string>

namespace iron::device {

struct Processor {
  std::string name;
  std::string vector_unit;  ///< "AVX-512", "AVX2", "NEON" or "128-bit vectors"
  std::string identity;     ///< Differs between machines that `-march=native` would tell apart
};

const Processor& this_processor();

}  // namespace iron::device
