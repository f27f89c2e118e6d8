#include <algorithm>

#include "abi/source_limits.h"
#include "metal_host/api/shaders.h"
#include "support/errors.h"
#include "support/user_files.h"

namespace iron::metal_host {
namespace {

constexpr auto scalar_types =
    std::to_array<std::pair<MTLDataType, DType>>({{MTLDataTypeFloat, f32},
                                                  {MTLDataTypeHalf, f16},
                                                  {MTLDataTypeBFloat, bf16},
                                                  {MTLDataTypeBool, boolean},
                                                  {MTLDataTypeChar, i8},
                                                  {MTLDataTypeUChar, u8},
                                                  {MTLDataTypeShort, i16},
                                                  {MTLDataTypeUShort, u16},
                                                  {MTLDataTypeInt, i32},
                                                  {MTLDataTypeUInt, u32},
                                                  {MTLDataTypeLong, i64},
                                                  {MTLDataTypeULong, u64}});

abi::MetalRequest request_for(NSString* source, MTLCompileOptions* options) {
  const std::string name = "program_source";  // As Apple's compiler calls it.
  const NSUInteger major = options.languageVersion >> 16;
  abi::MetalRequest request{.path = name, .fast_math = options.fastMathEnabled != NO};
  request.standard =
      formatted("{}metal{}.{}", major < 3 ? "macos-" : "", major, options.languageVersion & 0xFFFF);
  request.files[name] = text_of(source);
  for (NSString* macro in options.preprocessorMacros)
    request.defines.push_back(formatted("{}={}", text_of(macro),
                                        text_of([options.preprocessorMacros[macro] description])));
  std::ranges::sort(request.defines);  // A dictionary's order would change the cache's key.
  return request;
}

}  // namespace

NumericType numeric_type(MTLDataType type) {
  for (const auto& [scalar, dtype] : scalar_types) {
    if (type - scalar < 4) return {dtype, static_cast<unsigned>(type - scalar) + 1};
  }
  lacks(formatted("values of MTLDataType {}", static_cast<NSUInteger>(type)));
}

}  // namespace iron::metal_host

@implementation MTLFunctionConstantValues {
 @public
  std::vector<host::ConstantValue> _values;
}

- (void)add:(const void*)value type:(MTLDataType)type key:(std::string)key {
  const auto [dtype, components] = host::numeric_type(type);
  const auto* bytes = static_cast<const std::byte*>(value);
  _values.push_back(
      {std::move(key), dtype, components, {bytes, bytes + (iron::size_of(dtype) * components)}});
}

- (void)setConstantValue:(const void*)value type:(MTLDataType)type atIndex:(NSUInteger)index {
  [self add:value type:type key:std::to_string(index)];
}

- (void)setConstantValue:(const void*)value type:(MTLDataType)type withName:(NSString*)name {
  [self add:value type:type key:host::text_of(name)];
}

- (void)setConstantValues:(const void*)values type:(MTLDataType)type withRange:(NSRange)range {
  for (NSUInteger i = 0; i < range.length; ++i)
    [self setConstantValue:static_cast<const std::byte*>(values) +
                           (i * host::numeric_type(type).bytes())
                      type:type
                   atIndex:range.location + i];
}

- (void)reset {
  _values.clear();
}

- (id)copyWithZone:(NSZone*)zone {
  MTLFunctionConstantValues* copy = [MTLFunctionConstantValues new];
  copy->_values = _values;
  return copy;
}
@end

@implementation MTLFunctionConstant

- (instancetype)initWithConstant:(const iron::abi::MetalFunctionConstant&)constant {
  self = [super init];
  _name = host::string_of(constant.name);
  _index = constant.index;
  for (const auto& [scalar, dtype] : host::scalar_types) {
    if (dtype == constant.dtype) _type = static_cast<MTLDataType>(scalar + constant.components - 1);
  }
  return self;
}
@end

@implementation IronMTLFunction {
 @public
  NSString* _name;
}
@synthesize name = _name;
@dynamic label, device;

- (MTLFunctionType)functionType {
  return MTLFunctionTypeKernel;
}

- (NSDictionary<NSString*, MTLFunctionConstant*>*)functionConstantsDictionary {
  NSMutableDictionary* constants = [NSMutableDictionary new];
  for (const iron::abi::MetalFunctionConstant& constant : _function.object->reply.constants)
    constants[host::string_of(constant.name)] =
        [[MTLFunctionConstant alloc] initWithConstant:constant];
  return constants;
}

- (id<MTLArgumentEncoder>)newArgumentEncoderWithBufferIndex:(NSUInteger)index {
  for (iron::abi::MetalParameter& parameter :
       host::or_stop([&] { return _function.reflect().parameters; })) {
    if (parameter.kind == iron::abi::MetalParameter::Kind::buffer && parameter.index == index)
      return [[IronMTLArgumentEncoder alloc] initWithLayout:std::move(parameter)];
  }
  host::validate(false, "{} has no buffer at index {}", _function.name, index);
  return nil;
}
@end

@implementation IronMTLLibrary {
  std::unique_ptr<host::Library> _library;
}
@dynamic label, device;

- (instancetype)initWithObjects:(host::Objects)objects {
  self = [super init];
  _library = std::make_unique<host::Library>(std::move(objects));
  return self;
}

+ (instancetype)newWithSource:(NSString*)source
                      options:(MTLCompileOptions*)options
                        error:(NSError**)error {
  return host::or_library_error(error, MTLLibraryErrorCompileFailure, [&] {
    if (!host::validate(source != nil, "a library's source is nil"))
      throw iron::usage_error("source must not be nil");
    host::Objects objects{host::compile_object(
        host::request_for(source, options != nil ? options : [MTLCompileOptions new]))};
    return [[IronMTLLibrary alloc] initWithObjects:std::move(objects)];
  });
}

+ (instancetype)newWithBytes:(std::string_view)bytes error:(NSError**)error {
  return host::or_library_error(error, MTLLibraryErrorUnsupported, [&] {
    host::Objects objects = host::parse_metallib(bytes);
    return [[IronMTLLibrary alloc] initWithObjects:std::move(objects)];
  });
}

+ (instancetype)newWithFile:(const std::string&)path error:(NSError**)error {
  return host::or_library_error(error, MTLLibraryErrorFileNotFound, [&] {
    if (std::error_code absent; !std::filesystem::is_regular_file(path, absent))
      throw iron::usage_error("library not found: {}", path);
    return [IronMTLLibrary newWithBytes:iron::read_at_most(path, host::max_metallib_mib)
                                  error:error];
  });
}

- (NSArray<NSString*>*)functionNames {
  NSMutableArray* names = [NSMutableArray new];
  for (const std::string& name : _library->function_names())
    [names addObject:host::string_of(name)];
  return names;
}

- (id<MTLFunction>)newFunctionWithName:(NSString*)name {
  return [self newFunctionWithName:name constantValues:nil error:nullptr];
}

- (id<MTLFunction>)newFunctionWithName:(NSString*)name
                        constantValues:(MTLFunctionConstantValues*)values
                                 error:(NSError**)error {
  const std::optional<host::Function> found = _library->find(host::text_of(name));
  return host::or_library_error(
      error, found ? MTLLibraryErrorCompileFailure : MTLLibraryErrorFunctionNotFound, [&] {
        if (!found)
          throw iron::usage_error("Function {} was not found in the library", host::text_of(name));
        IronMTLFunction* function = [IronMTLFunction new];
        function->_name = [name copy];
        function->_function = *found;
        if (values != nil) function->_function.specialize(values->_values);
        return function;
      });
}

- (void)newFunctionWithName:(NSString*)name
             constantValues:(MTLFunctionConstantValues*)values
          completionHandler:(void (^)(id<MTLFunction>, NSError*))handler {
  NSError* error = nil;
  id<MTLFunction> function = [self newFunctionWithName:name constantValues:values error:&error];
  host::call_back(^{
    handler(function, error);
  });
}

- (id<MTLFunction>)newFunctionWithDescriptor:(MTLFunctionDescriptor*)descriptor
                                       error:(NSError**)error {
  IronMTLFunction* function =
      static_cast<IronMTLFunction*>([self newFunctionWithName:descriptor.name
                                               constantValues:descriptor.constantValues
                                                        error:error]);
  if (function != nil && descriptor.specializedName != nil)
    function->_name = descriptor.specializedName;
  return function;
}
@end
