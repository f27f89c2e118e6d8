// Declares what src/runtime/apple/framework.mm uses of IOKit and Core Foundation, as Metal.h does.
#pragma once

using io_service_t = unsigned;
using CFAllocatorRef = const struct CFAllocator*;
using CFDictionaryRef = const struct CFDictionary*;
using CFStringRef = const struct CFString*;

#define IO_OBJECT_NULL 0U
#define CFSTR(text) make_constant_string(text)

extern "C" {
extern const unsigned kIOMainPortDefault;
extern const CFAllocatorRef kCFAllocatorDefault;
CFStringRef make_constant_string(const char* text);
CFDictionaryRef IOServiceMatching(const char* name);
io_service_t IOServiceGetMatchingService(unsigned port, CFDictionaryRef matching);
const void* IORegistryEntryCreateCFProperty(io_service_t entry, CFStringRef key,
                                            CFAllocatorRef allocator, unsigned options);
int IOObjectRelease(io_service_t object);
}
