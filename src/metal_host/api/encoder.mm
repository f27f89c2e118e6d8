// What compute and blit encoders share.
#include <algorithm>

#include "metal_host/api/commands.h"

@implementation IronMTLCommandEncoder {
  std::vector<std::string> _debugGroups;
  std::string _signpost;
}
@dynamic label, device;

- (instancetype)initWithCommandBuffer:(IronMTLCommandBuffer*)commandBuffer
                           concurrent:(bool)isConcurrent {
  self = [super init];
  _commandBuffer = commandBuffer;
  _pass = std::make_shared<host::Pass>();
  _pass->is_concurrent = isConcurrent;
  return self;
}

- (void)dealloc {
  host::validate(_commandBuffer == nil, "an encoder is released without endEncoding");
}

- (bool)isOpen {
  return host::validate(_commandBuffer != nil, "an encoder is used after its endEncoding");
}

- (host::Origin)origin {
  std::vector<std::string> labels{_commandBuffer->_labelText};
  std::ranges::copy(_commandBuffer->_debugGroups, std::back_inserter(labels));
  labels.push_back(_labelText);
  std::ranges::copy(_debugGroups, std::back_inserter(labels));
  labels.push_back(std::exchange(_signpost, {}));
  std::erase(labels, "");
  return {nullptr, iron::join(labels, " / "), host::HostCall::here()};
}

- (void)pushDebugGroup:(NSString*)name {
  _debugGroups.push_back(host::text_of(name));
}

- (void)popDebugGroup {
  if (!_debugGroups.empty()) _debugGroups.pop_back();
}

- (void)insertDebugSignpost:(NSString*)name {
  _signpost = host::text_of(name);
}

- (void)updateFence:(id<MTLFence>)fence {
  if ([self isOpen] && host::is_given(fence, "fence"))
    _pass->updated.push_back(static_cast<IronMTLFence*>(fence)->_fence);
}

- (void)waitForFence:(id<MTLFence>)fence {
  if ([self isOpen] && host::is_given(fence, "fence"))
    _pass->awaited.push_back(static_cast<IronMTLFence*>(fence)->_fence);
}

- (void)endEncoding {
  if (![self isOpen]) return;
  [_commandBuffer endPass:std::move(_pass)];
  _commandBuffer = nil;
}
@end
