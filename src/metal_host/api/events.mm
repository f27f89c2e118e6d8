#include "metal_host/api/commands.h"

namespace iron::metal_host {

Poster poster_for(dispatch_queue_t queue) {
  return [queue](std::chrono::nanoseconds delay, const Callback& callback) {
    const Callback kept = callback;  // A block would capture the reference.
    const dispatch_block_t block = ^{
      @autoreleasepool {
        kept();
      }
    };
    delay.count() == 0
        ? dispatch_async(queue, block)
        : dispatch_after(dispatch_time(DISPATCH_TIME_NOW, delay.count()), queue, block);
  };
}

}  // namespace iron::metal_host

@implementation IronMTLFence
@dynamic label, device;

- (instancetype)init {
  self = [super init];
  _fence = std::make_shared<host::Fence>();
  return self;
}
@end

@implementation IronMTLEvent
@dynamic label, device;

- (instancetype)init {
  self = [super init];
  _event = std::make_shared<host::Event>();
  return self;
}
@end

@implementation MTLSharedEventListener

- (instancetype)init {
  return [self
      initWithDispatchQueue:dispatch_queue_create("MTLSharedEventListener", DISPATCH_QUEUE_SERIAL)];
}

- (instancetype)initWithDispatchQueue:(dispatch_queue_t)queue {
  self = [super init];
  _dispatchQueue = queue;
  return self;
}
@end

@implementation IronMTLSharedEvent

- (uint64_t)signaledValue {
  return host::Gpu::get().value_of(*_event);
}

- (void)setSignaledValue:(uint64_t)value {
  host::Gpu::get().set_value(_event, value);
}

- (BOOL)waitUntilSignaledValue:(uint64_t)value timeoutMS:(uint64_t)milliseconds {
  const std::chrono::milliseconds timeout(
      std::min(milliseconds, static_cast<uint64_t>(host::forever.count())));
  return static_cast<BOOL>(host::Gpu::get().wait_for(*_event, value, timeout));
}

- (void)notifyListener:(MTLSharedEventListener*)listener
               atValue:(uint64_t)value
                 block:(MTLSharedEventNotificationBlock)block {
  if (!host::is_given(listener, "listener")) return;
  host::Gpu::get().listen(
      _event, {value, host::poster_for(listener.dispatchQueue),
               [self, value, kept = static_cast<MTLSharedEventNotificationBlock>([block copy])] {
                 kept(self, value);
               }});
}
@end
