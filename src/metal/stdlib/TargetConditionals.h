// The platform that Iron stands in for: Apple silicon, on a Mac unless `-std=` names iOS.
#pragma once

#ifdef __METAL_IOS__
#define TARGET_OS_IPHONE 1
#else
#define TARGET_OS_IPHONE 0
#endif

#define TARGET_OS_IOS TARGET_OS_IPHONE
#define TARGET_OS_OSX (!TARGET_OS_IPHONE)
#define TARGET_OS_MAC 1
#define TARGET_OS_MACCATALYST 0
#define TARGET_OS_SIMULATOR 0
#define TARGET_IPHONE_SIMULATOR 0
#define TARGET_OS_TV 0
#define TARGET_OS_VISION 0
#define TARGET_OS_WATCH 0
#define TARGET_CPU_ARM64 1
#define TARGET_CPU_X86_64 0
