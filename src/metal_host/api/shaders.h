// Libraries, functions, pipelines and argument encoders.
#pragma once

#include "metal_host/api/object.h"
#include "metal_host/core/library.h"

@interface IronMTLLibrary : IronMTLObject <MTLLibrary>
+ (instancetype)newWithSource:(NSString*)source
                      options:(MTLCompileOptions*)options
                        error:(NSError**)error;
+ (instancetype)newWithBytes:(std::string_view)bytes error:(NSError**)error;
+ (instancetype)newWithFile:(const std::string&)path error:(NSError**)error;
@end

@interface IronMTLFunction : IronMTLObject <MTLFunction> {
 @public
  host::Function _function;
}
@end

@interface IronMTLComputePipelineState : IronMTLObject <MTLComputePipelineState> {
 @public
  std::shared_ptr<const host::Pipeline> _pipeline;
  NSUInteger _declaredThreads;  // The descriptor's limit, or 0.
  bool _hasWholeSimdGroups;
}
+ (instancetype)newWithDescriptor:(MTLComputePipelineDescriptor*)descriptor error:(NSError**)error;
- (MTLComputePipelineReflection*)makeReflection;
@end

@interface IronMTLArgumentEncoder : IronMTLObject <MTLArgumentEncoder>
- (instancetype)initWithLayout:(iron::abi::MetalParameter)layout;
- (instancetype)initWithArguments:(NSArray<MTLArgumentDescriptor*>*)arguments;
@end

namespace iron::metal_host {

struct NumericType {
  DType dtype;
  unsigned components;

  /// A vector of three takes the room of four
  std::size_t bytes() const { return size_of(dtype) * (components == 3 ? 4 : components); }
};

/// Stops the program unless it is a scalar or a vector
NumericType numeric_type(MTLDataType type);

}  // namespace iron::metal_host
