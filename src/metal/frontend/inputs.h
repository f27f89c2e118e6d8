// The files that a compilation depends on, for the cache.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "abi/metal.h"

namespace clang {
class Preprocessor;
}

namespace iron::metal {

class Inputs {
 public:
  /// Record every file that this preprocessor reads or seeks, except the main file
  void watch(clang::Preprocessor& preprocessor, std::vector<std::string> include_paths);

  /// Record a file by its absolute path. The digest is "" for a file that is not there.
  void add(const std::string& path, std::string digest);

  std::vector<abi::MetalInput> list() const;

 private:
  std::map<std::string, std::string> digests_;
};

}  // namespace iron::metal
