#include "metal_host/api/object.h"

#include <mutex>

#include "support/utf8.h"

NSString* const MTLLibraryErrorDomain = @"MTLLibraryErrorDomain";
NSString* const MTLCommandBufferErrorDomain = @"MTLCommandBufferErrorDomain";
NSString* const MTLCaptureErrorDomain = @"MTLCaptureErrorDomain";

@implementation IronMTLObject {
  NSString* _label;
  std::mutex _labelMutex;
}

- (NSString*)label {
  const std::scoped_lock lock(_labelMutex);
  return _label;
}

- (void)setLabel:(NSString*)label {
  const std::scoped_lock lock(_labelMutex);
  _label = [label copy];
  _labelText = host::text_of(label);
}

- (id<MTLDevice>)device {
  return host::the_device();
}
@end

namespace iron::metal_host {

std::string text_of(NSString* string) {
  @autoreleasepool {
    return string != nil ? string.UTF8String : "";
  }
}

NSString* string_of(const std::string& text) {
  std::string valid = text;  // A shader's source, and so its diagnostics, may hold any bytes.
  for (std::size_t at = 0; at < valid.size();) {
    const std::optional<Character> next = first_character(std::string_view(valid).substr(at));
    if (!next || next->code == 0) valid[at] = '?';
    at += next ? next->bytes : 1;
  }
  return @(valid.c_str());
}

NSError* make_error(NSString* domain, NSInteger code, const std::string& description) {
  return [NSError errorWithDomain:domain
                             code:code
                         userInfo:@{NSLocalizedDescriptionKey : string_of(description)}];
}

void call_back(dispatch_block_t block) {
  dispatch_async(dispatch_get_global_queue(QOS_CLASS_DEFAULT, 0), ^{
    @autoreleasepool {
      block();
    }
  });
}

}  // namespace iron::metal_host
