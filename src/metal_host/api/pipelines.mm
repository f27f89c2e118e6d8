#include "metal_host/api/shaders.h"
#include "support/errors.h"

using Kind = iron::abi::MetalParameter::Kind;

@interface IronMTLBinding : NSObject <MTLBufferBinding>
@end

@implementation IronMTLBinding
@synthesize name = _name, type = _type, access = _access, index = _index, used = _used;
@synthesize bufferAlignment = _bufferAlignment, bufferDataSize = _bufferDataSize;

- (instancetype)initWithParameter:(const iron::abi::MetalParameter&)parameter {
  self = [super init];
  _name = host::string_of(parameter.name);
  _type = static_cast<MTLBindingType>(parameter.kind);  // The two are in the same order.
  _access = parameter.is_const ? MTLBindingAccessReadOnly : MTLBindingAccessReadWrite;
  _index = parameter.index;
  _used = static_cast<BOOL>(parameter.is_used);
  _bufferAlignment = parameter.alignment;
  _bufferDataSize = parameter.element_bytes;
  return self;
}
@end

@implementation MTLComputePipelineReflection

- (instancetype)initWithKernel:(const iron::abi::MetalKernel&)kernel {
  self = [super init];
  NSMutableArray* bindings = [NSMutableArray new];
  for (const iron::abi::MetalParameter& parameter : kernel.parameters) {
    if (parameter.kind != Kind::builtin)
      [bindings addObject:[[IronMTLBinding alloc] initWithParameter:parameter]];
  }
  _bindings = bindings;
  return self;
}
@end

@implementation IronMTLComputePipelineState
@dynamic label, device;

+ (instancetype)newWithDescriptor:(MTLComputePipelineDescriptor*)descriptor error:(NSError**)error {
  IronMTLFunction* function = static_cast<IronMTLFunction*>(descriptor.computeFunction);
  host::validate(function != nil, "a pipeline needs a function, and this one is nil");
  return host::or_library_error(error, MTLLibraryErrorCompileFailure, [&] {
    if (function == nil) throw iron::usage_error("computeFunction must not be nil");
    IronMTLComputePipelineState* state = [IronMTLComputePipelineState new];
    state->_pipeline = std::make_shared<const host::Pipeline>(function->_function);
    state->_declaredThreads = descriptor.maxTotalThreadsPerThreadgroup;
    state->_hasWholeSimdGroups = descriptor.threadGroupSizeIsMultipleOfThreadExecutionWidth != NO;
    [state setLabel:descriptor.label];
    if (state.staticThreadgroupMemoryLength > iron::abi::max_threadgroup_bytes) {
      throw iron::usage_error(
          "Threadgroup memory size ({}) exceeds the maximum threadgroup memory allowed ({})",
          state.staticThreadgroupMemoryLength, iron::abi::max_threadgroup_bytes);
    }
    return state;
  });
}

- (MTLComputePipelineReflection*)makeReflection {
  return [[MTLComputePipelineReflection alloc] initWithKernel:_pipeline->reflection()];
}

- (NSUInteger)maxTotalThreadsPerThreadgroup {
  const NSUInteger most = _pipeline->reflection().max_threads.value_or(iron::max_group_size);
  return _declaredThreads != 0 ? std::min(_declaredThreads, most) : most;
}

- (NSUInteger)threadExecutionWidth {
  return iron::simd_size;
}

- (NSUInteger)staticThreadgroupMemoryLength {
  return _pipeline->kernel().static_threadgroup_bytes();
}
@end
