#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace iron {

/// A library loaded at run time, and unloaded with its last copy
class SharedLibrary {
 public:
  /// Where it looks first for a symbol: in the program, or in itself and the libraries it needs
  enum class Binding : std::uint8_t { program_first, own_first };

  /// Load the first candidate that loads, or throw an `Error` with the loader's words on the first
  explicit SharedLibrary(const std::vector<std::string>& candidates,
                         Binding binding = Binding::program_first);

  /// Return a symbol's address, or throw an `Error` that names it and the library
  void* address(const char* symbol) const;

  template <class Pointer>
  Pointer get(const char* symbol) const {
    return reinterpret_cast<Pointer>(address(symbol));
  }

  const std::string& name() const { return name_; }

 private:
  std::shared_ptr<void> handle_;
  std::string name_;
};

}  // namespace iron
