#pragma once

#include <string>
#include <vector>

namespace iron::device {

struct Processor {
  std::string name;
  std::string vector_unit;  ///< "AVX-512", "AVX2", "NEON" or "128-bit vectors"
  std::string identity;     ///< Differs between machines that `-march=native` would tell apart
  std::vector<std::string> features =
      {};  ///< Those that a compiler may use unasked, as Linux names them
};

const Processor& this_processor();

/// Throw an `Error` that names both processors, if this one lacks features of the one named
void require_features(const std::string& name, const std::vector<std::string>& features);

}  // namespace iron::device
