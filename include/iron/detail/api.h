#pragma once

/// Marks what a program may call, and the exceptions that pass between Iron's libraries
#define IRON_API __attribute__((visibility("default")))

#define IRON_DETAIL_JOIN_EXPANDED(a, b) a##b
#define IRON_DETAIL_JOIN(a, b) IRON_DETAIL_JOIN_EXPANDED(a, b)
#define IRON_DETAIL_UNWRAP(...) __VA_ARGS__
