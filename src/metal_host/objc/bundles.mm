// On a Mac, the bundle of a command-line program or of a plain library is the folder that it is in.
// GNUstep would look in one of its own making.
#import <Foundation/Foundation.h>

#include "metal_host/objc/interpose.h"
#include "support/files.h"

namespace iron::metal_host {
namespace {

NSBundle* (*gnustep_bundle_for_class)(id, SEL, Class) = nullptr;
NSString* (*gnustep_resource_path)(NSBundle*, SEL) = nullptr;
NSString* (*gnustep_executable_path)(NSBundle*, SEL) = nullptr;

NSString* string_of(const Path& path) {
  return [NSFileManager.defaultManager stringWithFileSystemRepresentation:path.c_str()
                                                                   length:path.native().size()];
}

NSBundle* bundle_beside(const Path& file) {
  return [NSBundle bundleWithPath:string_of(absolute(file).parent_path())];
}

NSBundle* main_bundle(id /*bundles*/, SEL /*selector*/) {
  static NSBundle* const bundle = [bundle_beside(this_program()) retain];
  return bundle;
}

NSBundle* bundle_for_class(id bundles, SEL selector, Class type) {
  Dl_info home{};
  if (::dladdr(type, &home) == 0 ||
      Path(home.dli_fname).filename().string().starts_with("libgnustep-"))
    return gnustep_bundle_for_class(bundles, selector, type);
  return is_shared_library(home.dli_fname) ? bundle_beside(home.dli_fname)
                                           : main_bundle(bundles, selector);
}

NSString* resource_path(NSBundle* bundle, SEL selector) {
  NSString* usual = gnustep_resource_path(bundle, selector);
  return [NSFileManager.defaultManager fileExistsAtPath:usual] != NO ? usual : bundle.bundlePath;
}

NSString* executable_path(NSBundle* bundle, SEL selector) {
  return bundle == main_bundle(nil, selector) ? string_of(this_program())
                                              : gnustep_executable_path(bundle, selector);
}

__attribute__((constructor)) void replace_bundles() {
  replace_method('+', "NSBundle", "mainBundle", main_bundle);
  gnustep_bundle_for_class = replace_method('+', "NSBundle", "bundleForClass:", bundle_for_class);
  gnustep_resource_path = replace_method('-', "NSBundle", "resourcePath", resource_path);
  gnustep_executable_path = replace_method('-', "NSBundle", "executablePath", executable_path);
}

}  // namespace
}  // namespace iron::metal_host
