// LLVM's passes and code generator, for this machine.
#pragma once

#include <memory>
#include <string>

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace iron::metal {

class HostTarget {
 public:
  /// Make a module for nvptx64 one for this machine, which lays memory out in the same way
  explicit HostTarget(llvm::Module& module);
  HostTarget(const HostTarget&) = delete;
  HostTarget& operator=(const HostTarget&) = delete;
  ~HostTarget();

  /// Run passes, named as `opt -passes=` takes them
  void run(const char* passes, llvm::Function& function);
  void run(const char* passes, llvm::Module& module);

  /// Generate code, with little effort if `quickly`, and link it into a shared library
  void write_library(llvm::Module& module, bool quickly, const std::string& linker,
                     const std::string& path);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace iron::metal
