// Where back ends get their compiled code. store/ has the kinds of store, and picks one.
#pragma once

#include <iron/dtype.h>

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <span>

#include "abi/metal.h"
#include "runtime/cache.h"
#include "runtime/code_target.h"

namespace iron::device {

struct Code {
  std::string bytes;
  Path file = {};  ///< One that starts with them, if there is one
};

struct CompiledMetal {
  abi::MetalKernel kernel;
  std::vector<abi::MetalFunctionConstant> constants;
  std::string code;                          ///< A shared library, PTX, a metallib, or nothing
  Path cached;                               ///< A file that starts with the code, if there is one
  std::vector<abi::MetalInput> inputs = {};  ///< Empty if it was compiled ahead of time
  std::vector<std::string> linked = {};
};

/// A source of compiled code, which any thread may use
///
/// A back end says what it wants and how to compile that. A store whose code was compiled ahead of
/// time never calls `compile`, so that is the only place to look for a compiler.
class CodeStore {
 public:
  /// It must be the same on every machine, and so cannot tell of compilers or folders
  using Key = std::initializer_list<std::string_view>;

  template <class Result>
  using Compile = std::function<Result(const KernelCache&)>;

  CodeStore() = default;
  CodeStore(const CodeStore&) = delete;
  CodeStore& operator=(const CodeStore&) = delete;
  virtual ~CodeStore() = default;

  /// Return the code for a key, or throw an `Error` that says `what` is missing
  virtual Code get(Key key, std::string_view what, const Compile<Code>& compile) const = 0;

  /// Do the same for a Metal kernel, whose file may have moved since it was compiled
  virtual CompiledMetal get_metal(const abi::MetalRequest& request,
                                  const Compile<CompiledMetal>& compile) const = 0;

  /// Return the lines of a file that a kernel's findings name, or as much of them as can be had
  virtual std::vector<std::string> source_lines(const std::string& file) const = 0;

  /// Return the devices that its code was compiled for, or none if it compiles on demand
  virtual std::span<const CodeTarget> targets() const { return {}; }

  /// Whether it has, or can compile, the kernels of a test or a bench
  virtual bool serves(std::string_view /*name*/, DType /*dtype*/) const { return true; }

  bool is_precompiled() const { return !targets().empty(); }

  /// Return the one of `targets` for a kind of device, or null
  const CodeTarget* target_for(std::string_view kind) const {
    const std::span<const CodeTarget> all = targets();
    const auto found = std::ranges::find(all, kind, &CodeTarget::device);
    return found == all.end() ? nullptr : &*found;
  }
};

}  // namespace iron::device
