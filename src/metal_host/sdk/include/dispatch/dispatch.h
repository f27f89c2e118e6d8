// As on a Mac, queues, semaphores and the rest are Objective-C objects, which ARC manages.
#pragma once

#ifdef __OBJC__
#define OS_OBJECT_HAVE_OBJC_SUPPORT 1
#endif

// The library itself is built for Linux.
#pragma push_macro("TARGET_OS_MAC")
#undef TARGET_OS_MAC
#include_next <dispatch/dispatch.h>
#pragma pop_macro("TARGET_OS_MAC")
