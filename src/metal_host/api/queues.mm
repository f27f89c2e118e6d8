#include "metal_host/api/commands.h"

using State = host::CommandBuffer::State;

namespace {

std::shared_ptr<const host::ResidencySet> members_of(id<MTLResidencySet> set) {
  return static_cast<IronMTLResidencySet*>(set)->_members;
}

// Returns nothing if there is no handler.
host::Callback calling(std::vector<MTLCommandBufferHandler> handlers, id<MTLCommandBuffer> buffer) {
  if (handlers.empty()) return {};
  return [handlers = std::move(handlers), buffer] {
    for (const MTLCommandBufferHandler& handler : handlers) handler(buffer);
  };
}

}  // namespace

@implementation IronMTLCommandQueue {
  NSMutableSet* _residencySets;
}
@dynamic label, device;

- (instancetype)initWithLimit:(NSUInteger)commandBuffers {
  self = [super init];
  _queue = std::make_shared<host::Queue>(
      host::Queue{host::poster_for(dispatch_queue_create("MTLCommandQueue", DISPATCH_QUEUE_SERIAL)),
                  commandBuffers});
  _residencySets = [NSMutableSet new];
  return self;
}

- (id<MTLCommandBuffer>)commandBuffer {
  return [[IronMTLCommandBuffer alloc] initWithQueue:self retains:YES];
}

- (id<MTLCommandBuffer>)commandBufferWithUnretainedReferences {
  return [[IronMTLCommandBuffer alloc] initWithQueue:self retains:NO];
}

- (id<MTLCommandBuffer>)commandBufferWithDescriptor:(MTLCommandBufferDescriptor*)descriptor {
  return [[IronMTLCommandBuffer alloc] initWithQueue:self retains:descriptor.retainedReferences];
}

- (void)addResidencySet:(id<MTLResidencySet>)set {
  if (!host::is_given(set, "residency set")) return;
  @synchronized(self) {
    [_residencySets addObject:set];
  }
  host::Gpu::get().set_resident(*_queue, members_of(set), true);
}

- (void)removeResidencySet:(id<MTLResidencySet>)set {
  if (!host::is_given(set, "residency set")) return;
  host::Gpu::get().set_resident(*_queue, members_of(set), false);
  @synchronized(self) {
    [_residencySets removeObject:set];
  }
}

- (void)addResidencySets:(const id<MTLResidencySet>[])sets count:(NSUInteger)count {
  for (NSUInteger i = 0; i < count; ++i) [self addResidencySet:sets[i]];
}

- (void)removeResidencySets:(const id<MTLResidencySet>[])sets count:(NSUInteger)count {
  for (NSUInteger i = 0; i < count; ++i) [self removeResidencySet:sets[i]];
}
@end

@implementation IronMTLCommandBuffer {
  host::CommandBufferRef _buffer;
  std::vector<id> _kept;
  std::vector<MTLCommandBufferHandler> _scheduledHandlers;
  std::vector<MTLCommandBufferHandler> _completedHandlers;
  bool _isEncoding;
  bool _isCommitted;
}
@synthesize commandQueue = _commandQueue, retainedReferences = _retainedReferences;
@dynamic label, device;

- (instancetype)initWithQueue:(IronMTLCommandQueue*)queue retains:(BOOL)retains {
  self = [super init];
  _commandQueue = queue;
  _retainedReferences = retains;
  _buffer = std::make_shared<host::CommandBuffer>(host::CommandBuffer{queue->_queue});
  return self;
}

- (void)keep:(id)object {
  if (_retainedReferences != NO && object != nil) _kept.push_back(object);
}

- (bool)allows:(const char*)action {
  return host::validate(!_isCommitted, "{} after the command buffer was committed", action) &&
         host::validate(!_isEncoding, "{} before the last encoder's endEncoding", action);
}

- (id)newEncoder:(Class)type concurrent:(bool)isConcurrent {
  if (![self allows:"an encoder is made"]) return nil;
  _isEncoding = true;
  return [[type alloc] initWithCommandBuffer:self concurrent:isConcurrent];
}

- (void)endPass:(std::shared_ptr<const host::Pass>)pass {
  _isEncoding = false;
  if (!_isCommitted) _buffer->steps.emplace_back(std::move(pass));
}

- (id<MTLComputeCommandEncoder>)computeCommandEncoder {
  return [self newEncoder:[IronMTLComputeCommandEncoder class] concurrent:false];
}

- (id<MTLComputeCommandEncoder>)computeCommandEncoderWithDispatchType:(MTLDispatchType)type {
  return [self newEncoder:[IronMTLComputeCommandEncoder class]
               concurrent:type == MTLDispatchTypeConcurrent];
}

- (id<MTLComputeCommandEncoder>)computeCommandEncoderWithDescriptor:
    (MTLComputePassDescriptor*)descriptor {
  return [self computeCommandEncoderWithDispatchType:descriptor.dispatchType];
}

- (id<MTLBlitCommandEncoder>)blitCommandEncoder {
  return [self newEncoder:[IronMTLBlitCommandEncoder class] concurrent:false];
}

- (void)encodeSignalEvent:(id<MTLEvent>)event value:(uint64_t)value {
  if ([self allows:"a signal is encoded"] && host::is_given(event, "event"))
    _buffer->steps.emplace_back(
        host::EventStep{static_cast<IronMTLEvent*>(event)->_event, value, true});
}

- (void)encodeWaitForEvent:(id<MTLEvent>)event value:(uint64_t)value {
  if ([self allows:"a wait is encoded"] && host::is_given(event, "event"))
    _buffer->steps.emplace_back(
        host::EventStep{static_cast<IronMTLEvent*>(event)->_event, value, false});
}

- (void)useResidencySet:(id<MTLResidencySet>)set {
  if (!host::validate(!_isCommitted,
                      "a residency set is used after the command buffer was committed") ||
      !host::is_given(set, "residency set"))
    return;
  _kept.push_back(set);
  _buffer->residency_sets.push_back(members_of(set));
}

- (void)useResidencySets:(const id<MTLResidencySet>[])sets count:(NSUInteger)count {
  for (NSUInteger i = 0; i < count; ++i) [self useResidencySet:sets[i]];
}

- (void)pushDebugGroup:(NSString*)name {
  _debugGroups.push_back(host::text_of(name));
}

- (void)popDebugGroup {
  if (!_debugGroups.empty()) _debugGroups.pop_back();
}

- (void)addScheduledHandler:(MTLCommandBufferHandler)handler {
  if (host::validate(!_isCommitted,
                     "a scheduled handler is added after the command buffer was committed"))
    _scheduledHandlers.push_back([handler copy]);
}

- (void)addCompletedHandler:(MTLCommandBufferHandler)handler {
  if (host::validate(!_isCommitted,
                     "a completed handler is added after the command buffer was committed"))
    _completedHandlers.push_back([handler copy]);
}

- (void)enqueue {
  host::Gpu::get().enqueue(_buffer);
}

- (void)commit {
  [self allows:"commit is called"];
  if (std::exchange(_isCommitted, true)) return;
  _buffer->on_scheduled = calling(std::move(_scheduledHandlers), self);
  _buffer->on_completed = calling(std::move(_completedHandlers), self);
  _kept.push_back(self);
  _buffer->retained = std::make_shared<std::vector<id>>(std::move(_kept));
  host::Gpu::get().commit(_buffer);
}

- (void)waitUntilScheduled {
  host::Gpu::get().wait_until_scheduled(_buffer);
}

- (void)waitUntilCompleted {
  host::Gpu::get().wait_until_finished(_buffer);
}

- (MTLCommandBufferStatus)status {
  switch (host::Gpu::get().state_of(_buffer)) {
    case State::new_made: return MTLCommandBufferStatusNotEnqueued;
    case State::enqueued: return MTLCommandBufferStatusEnqueued;
    case State::committed: return MTLCommandBufferStatusScheduled;
    default: return _buffer->error ? MTLCommandBufferStatusError : MTLCommandBufferStatusCompleted;
  }
}

// Unlike `status`, these tell the host nothing that it has not waited for.
- (bool)isKnownComplete {
  return host::Gpu::get().known_state_of(*_buffer) >= State::completed;
}

- (NSError*)error {
  if (![self isKnownComplete] || !_buffer->error) return nil;
  const bool is_late = _buffer->error->kind() == iron::Error::Kind::timeout;
  return host::make_error(MTLCommandBufferErrorDomain,
                          static_cast<NSInteger>(is_late ? MTLCommandBufferErrorTimeout
                                                         : MTLCommandBufferErrorInternal),
                          _buffer->error->what());
}

- (CFTimeInterval)GPUStartTime {
  return [self isKnownComplete] ? _buffer->start_seconds : 0;
}
- (CFTimeInterval)GPUEndTime {
  return [self isKnownComplete] ? _buffer->end_seconds : 0;
}
- (CFTimeInterval)kernelStartTime {
  return self.GPUStartTime;
}
- (CFTimeInterval)kernelEndTime {
  return self.GPUStartTime;
}
@end
