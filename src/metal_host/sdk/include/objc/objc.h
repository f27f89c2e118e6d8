// GCC's header, with the constants as clang needs them for ARC and for `@YES`.
#pragma once

#include_next <objc/objc.h>

#undef nil
#undef Nil
#ifdef __cplusplus
#define nil nullptr
#else
#define nil ((void*)0)
#endif
#define Nil nil

#ifdef __OBJC__
#undef YES
#undef NO
#define YES __objc_yes
#define NO __objc_no
#endif
