// Formatted messages from a kernel.
#pragma once

#include "builtins.h"
#include "componentwise.h"

namespace __iron {

template <class T>
void log_argument(T value) {
  if constexpr (length_of<T> != 0) {
    each<with_element_t<T, bool>>([](auto x) { return log_argument(x), true; }, value);
  } else if constexpr (has_floats<T>) {
    __iron_log_argument(as_type<uint>(float(value)), __iron_log_float);
  } else {
    static_assert(__is_integral(T) || __is_enum(T) || __is_pointer(T),
                  "a log message takes only numbers, vectors and pointers");
    __iron_log_argument(ulong(value), __is_signed(T) ? __iron_log_signed : __iron_log_unsigned);
  }
}

}  // namespace __iron

namespace metal {

#define __IRON_LOG_LEVEL(name, is_error)                \
  template <class Char, class... A>                     \
  void name(const Char* format, A... arguments) const { \
    (__iron::log_argument(arguments), ...);             \
    __iron_log((const char*)format, is_error);          \
  }

enum log_type { log_type_debug, log_type_info, log_type_default, log_type_error, log_type_fault };

// Every level is shown, whatever the subsystem and category.
struct os_log {
  constexpr os_log(const char* /*subsystem*/, const char* /*category*/) {}

  __IRON_LOG_LEVEL(log_debug, false)
  __IRON_LOG_LEVEL(log_info, false)
  __IRON_LOG_LEVEL(log, false)
  __IRON_LOG_LEVEL(log_error, true)
  __IRON_LOG_LEVEL(log_fault, true)

  template <class Char, class... A>
  void log_with_type(log_type type, const Char* format, A... arguments) const {
    type >= log_type_error ? log_error(format, arguments...) : log(format, arguments...);
  }
};

constexpr os_log os_log_default("", "");

}  // namespace metal
