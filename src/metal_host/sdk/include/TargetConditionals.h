// Host code takes its branches for macOS, but for those that ask what the processor is.
#pragma once

#include <Availability.h>

#define TARGET_OS_MAC 1
#define TARGET_OS_OSX 1
#define TARGET_OS_IPHONE 0
#define TARGET_OS_IOS 0
#define TARGET_OS_TV 0
#define TARGET_OS_WATCH 0
#define TARGET_OS_VISION 0
#define TARGET_OS_MACCATALYST 0
#define TARGET_OS_SIMULATOR 0
#define TARGET_IPHONE_SIMULATOR 0

// Metal hosts take this to mean a GPU that is not Apple's, and Iron's model is of Apple's.
#define TARGET_CPU_X86_64 0
#define TARGET_CPU_ARM64 0
