#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Read the size of memory or of a page, or a count of cores. Any other name fails with ENOENT.
int sysctlbyname(const char* name, void* value, size_t* length, void* newValue, size_t newLength);

#ifdef __cplusplus
}
#endif
