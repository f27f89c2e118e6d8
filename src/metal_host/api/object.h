// What the classes behind Metal's protocols share. They only translate: core/ does the work.
#pragma once

#import <Metal/Metal.h>

#include <iron/error.h>
#include <iron/grid.h>

#include <cstring>
#include <string>
#include <utility>

#include "metal_host/core/findings.h"
#include "metal_host/core/stop.h"

namespace host = iron::metal_host;

@interface IronMTLObject : NSObject {
 @public
  std::string _labelText;
}
@property(copy) NSString* label;
@property(readonly) id<MTLDevice> device;
@end

namespace iron::metal_host {

/// The process's one device
id<MTLDevice> the_device();

std::string text_of(NSString* string);
NSString* string_of(const std::string& text);

inline Dim3 dim3_of(MTLSize size) { return {size.width, size.height, size.depth}; }

/// Report an argument that is nil, and return whether it is not
inline bool is_given(id object, std::string_view what) {
  return validate(object != nil, "the {} is nil", what);
}

NSError* make_error(NSString* domain, NSInteger code, const std::string& description);

/// Return what `make` does, or else nil, with its `Error` as one of a library
template <class Make>
auto or_library_error(NSError** error, MTLLibraryError code, const Make& make) -> decltype(make()) {
  if (error != nullptr) *error = nil;  // Hosts test it, and some never initialise it.
  try {
    return make();
  } catch (const Error& failure) {
    if (failure.kind() == Error::Kind::system || failure.kind() == Error::Kind::internal)
      stop(failure.what());
    if (error != nullptr)
      *error = make_error(MTLLibraryErrorDomain, static_cast<NSInteger>(code), failure.what());
    return nil;
  }
}

/// Run a completion handler of the host's, which Metal never does on the calling thread
void call_back(dispatch_block_t block);

}  // namespace iron::metal_host
