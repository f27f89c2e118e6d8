#pragma once

#include <iron/device.h>

#include <memory>

namespace iron::kernels {

class Dispatcher;

/// Where the library's operations run: a device, and on `cuda` a stream
///
/// A queue keeps the kernels that it has compiled and the scratch memory of each stream, and its
/// copies share both, so make one and keep it until its work is done. Any thread may use it.
///
/// The first call of an operation with some shapes on some stream may compile and allocate. Later
/// ones do neither, and on `cuda` return at once and can be captured in a graph. Such a graph uses
/// that stream's scratch, so it must not run beside other calls on that stream, or outlive the
/// queue.
///
/// ```cpp
/// const kernels::Queue queue(Device::best());
/// const Buffer x = queue.device().buffer_from({0, 1, 2, 3}, f32);
/// const Buffer out = queue.device().buffer(4, f32);
/// kernels::softmax(queue, x, out);
/// queue.synchronize();
/// ```
class IRON_API Queue {
 public:
  explicit Queue(const Device& device, Stream stream = {});

  /// Return a queue for another stream, which shares this one's compiled kernels
  Queue on(Stream stream) const;

  const Device& device() const;
  Stream stream() const { return stream_; }

  /// Wait for the stream, as `Device::synchronize` does
  void synchronize() const { device().synchronize(stream_); }

 private:
  friend class Dispatcher;

  std::shared_ptr<Dispatcher> dispatcher_;
  Stream stream_;
};

}  // namespace iron::kernels
