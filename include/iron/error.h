#pragma once

#include <iron/detail/api.h>

#include <cstdint>
#include <stdexcept>
#include <string>

namespace iron {

/// The one exception type that Iron throws
///
/// ```cpp
/// try {
///   Device::open("cuda");
/// } catch (const Error& error) {
///   if (error.kind() != Error::Kind::system) throw;
///   std::cerr << "No GPU: " << error.what() << '\n';
/// }
/// ```
class IRON_API Error : public std::runtime_error {
 public:
  enum class Kind : std::uint8_t {
    usage,      ///< A kernel, setup or call breaks a rule. Nothing was launched.
    compile,    ///< A compiler refused the code. The message holds its words.
    system,     ///< A device, driver, file or tool is missing or failed.
    assertion,  ///< An `IRON_ASSERT` failed in a kernel.
    fault,      ///< A kernel faulted, and the device is unusable for the rest of the process.
    finding,    ///< The simulator found a fault in a kernel.
    timeout,    ///< A threadgroup of a Metal kernel ran for too long on the host.
    internal,   ///< A bug in Iron.
  };

  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

}  // namespace iron
