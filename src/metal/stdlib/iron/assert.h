// assert, which is on unless NDEBUG is defined.
#pragma once

#include "builtins.h"

#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) ((__VA_ARGS__) ? (void)0 : __iron_assertion_failed(#__VA_ARGS__))
#endif
