#pragma once

/// Marks what libiron exports; everything else in it is hidden
#define IRON_API __attribute__((visibility("default")))

#define IRON_DETAIL_JOIN_EXPANDED(a, b) a##b
#define IRON_DETAIL_JOIN(a, b) IRON_DETAIL_JOIN_EXPANDED(a, b)
#define IRON_DETAIL_UNWRAP(...) __VA_ARGS__
