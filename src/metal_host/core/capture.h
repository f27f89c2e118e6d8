// Saves a dispatch as a folder: its sources, its memory as it was before, and an `iron run`
// command.
#pragma once

#include "metal_host/core/commands.h"

namespace iron::metal_host {

class Capture {
 public:
  /// Call this before the dispatch runs
  Capture(const Dispatch& dispatch, Dim3 count);

  /// Make a new folder in this one, and print how to run it
  void save(const Path& parent) const;

 private:
  void add_flag(std::string_view flag, const std::string& value);
  void add_sources();
  void add_argument(const std::string& key, const abi::MetalParameter& parameter,
                    const Given& given);
  void add_texture(const std::string& key, const abi::MetalParameter& parameter,
                   const Resource& texture);
  void add_members(const std::string& key, const abi::MetalParameter& parameter,
                   const Position& start);

  const Pipeline* pipeline_;
  std::string flags_;
  std::map<Path, std::string> files_;
  std::map<const Resource*, std::string> buffer_names_;
};

}  // namespace iron::metal_host
