// The files of one Metal library. As Xcode does, each is compiled alone, and they are then linked.
#pragma once

#include <map>
#include <memory>

#include "metal/frontend/catalog.h"
#include "metal/frontend/checks/reach.h"
#include "metal/frontend/compiler.h"
#include "metal/frontend/inputs.h"
#include "metal/frontend/repairs.h"

namespace iron::metal {

/// A file, parsed as far as its kernels' bodies
struct Unit {
  Unit(const abi::MetalRequest& request, const std::string& source, Repairs& repairs,
       Inputs& inputs);

  Compiler compiler;
  Catalog catalog;
  Reach reach{compiler};
  std::vector<const clang::ValueDecl*> roots;
  std::size_t resolved_imports = 0;
};

/// Parses a linked file only when something is missing from those so far
class Library {
 public:
  explicit Library(const abi::MetalRequest& request) : request_(request) {}

  /// Forget all that was parsed, but not its repairs, and parse the request's own file
  Unit& start();

  /// Follow every import into the file that defines it, and refuse those that none does
  void resolve_imports();

  /// Return the request's own file, and then those that it needs
  std::vector<Unit*> needed() const;

  bool awaits_repair() const;
  bool has_failed() const;
  std::string errors() const;
  std::vector<abi::MetalInput> inputs() const;

 private:
  const std::string& source_of(const std::string& path);
  Unit& unit_for(const std::string& path);
  bool resolve(const Unit& user, const clang::ValueDecl& declaration);

  const abi::MetalRequest& request_;
  Inputs inputs_;
  std::map<std::string, std::string> sources_;
  std::map<std::string, Repairs> repairs_;
  std::map<std::string, std::unique_ptr<Unit>> units_;
};

}  // namespace iron::metal
