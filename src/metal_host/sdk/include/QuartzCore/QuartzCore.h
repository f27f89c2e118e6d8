#pragma once

#include <CoreFoundation/CoreFoundation.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Return seconds on the clock of `mach_absolute_time`, and of a command buffer's times
CFTimeInterval CACurrentMediaTime(void);

#ifdef __cplusplus
}
#endif
