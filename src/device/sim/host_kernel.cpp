#include "device/sim/host_kernel.h"

#include "support/errors.h"

namespace iron::device::sim {

struct Image {
  abi::MetalKernel reflection;
};

HostKernel::HostKernel(SharedLibrary, abi::MetalKernel reflection)
    : image_(std::make_shared<Image>(Image{std::move(reflection)})) {}
const abi::MetalKernel& HostKernel::reflection() const { return image_->reflection; }
Outcome HostKernel::launch(const Grid&, std::span<const HostArgument>, const Options&) const {
  throw internal_error("there is no scheduler");
}
std::vector<Finding> HostKernel::check_limits(Dim3, std::span<const HostArgument>,
                                              const Options&) const {
  throw internal_error("there is no checker");
}

}  // namespace iron::device::sim
