// Queues, command buffers, encoders, fences and events.
#pragma once

#include "metal_host/api/resources.h"
#include "metal_host/core/gpu.h"

@interface IronMTLCommandQueue : IronMTLObject <MTLCommandQueue> {
 @public
  std::shared_ptr<host::Queue> _queue;
}
- (instancetype)initWithLimit:(NSUInteger)commandBuffers;
@end

@interface IronMTLCommandBuffer : IronMTLObject <MTLCommandBuffer> {
 @public
  std::vector<std::string> _debugGroups;
}
- (instancetype)initWithQueue:(IronMTLCommandQueue*)queue retains:(BOOL)retains;

/// Keep an object until the work is done, unless references are unretained
- (void)keep:(id)object;
- (void)endPass:(std::shared_ptr<const host::Pass>)pass;
@end

@interface IronMTLCommandEncoder : IronMTLObject <MTLCommandEncoder> {
 @protected
  IronMTLCommandBuffer* _commandBuffer;  // Until the encoding ends.
  std::shared_ptr<host::Pass> _pass;
}
- (instancetype)initWithCommandBuffer:(IronMTLCommandBuffer*)commandBuffer
                           concurrent:(bool)isConcurrent;

/// Report a call after `endEncoding`, and return whether this is none
- (bool)isOpen;

/// Describe the command that the host is encoding now
- (host::Origin)origin;
@end

@interface IronMTLComputeCommandEncoder : IronMTLCommandEncoder <MTLComputeCommandEncoder>
@end

@interface IronMTLBlitCommandEncoder : IronMTLCommandEncoder <MTLBlitCommandEncoder>
@end

@interface IronMTLFence : IronMTLObject <MTLFence> {
 @public
  std::shared_ptr<host::Fence> _fence;
}
@end

@interface IronMTLEvent : IronMTLObject <MTLEvent> {
 @public
  std::shared_ptr<host::Event> _event;
}
@end

@interface IronMTLSharedEvent : IronMTLEvent <MTLSharedEvent>
@end

namespace iron::metal_host {

Poster poster_for(dispatch_queue_t queue);

}  // namespace iron::metal_host
