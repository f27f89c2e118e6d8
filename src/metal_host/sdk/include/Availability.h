// Iron's Metal stands for that of macOS 15, and all that it declares is always available.
#pragma once

#define __MAC_10_13 101300
#define __MAC_10_14 101400
#define __MAC_10_15 101500
#define __MAC_11_0 110000
#define __MAC_12_0 120000
#define __MAC_13_0 130000
#define __MAC_13_3 130300
#define __MAC_14_0 140000
#define __MAC_15_0 150000
#define __MAC_OS_X_VERSION_MIN_REQUIRED __MAC_15_0
#define __MAC_OS_X_VERSION_MAX_ALLOWED __MAC_15_0

// `@available` may name it, and older compilers refuse a platform that they do not know.
#if defined(__clang__) && __clang_major__ < 19
#define visionOS tvOSApplicationExtension
#endif

#define API_AVAILABLE(...)
#define API_UNAVAILABLE(...)
#define API_DEPRECATED(...)
#define API_DEPRECATED_WITH_REPLACEMENT(...)
