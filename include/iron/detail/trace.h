// The untyped calls behind the DSL. They keep its templates thin, and so quick to compile.
#pragma once

#include <iron/const_value.h>
#include <iron/dtype.h>
#include <iron/source_line.h>

#include <cstddef>
#include <cstdint>

namespace iron::detail {

/// A value, variable or array of the kernel being traced
struct Handle {
  std::uint32_t trace = 0;  ///< Which trace made it, to catch one that outlives its kernel
  std::uint32_t id = 0;
  SourceLine line;
};

/// An array and an index into it
struct Address {
  Handle array;
  Handle index;
};

/// A temporary that lives until its C++ statement ends, which shows the tracer what accesses have
/// no defined order between them
class IRON_API Statement {
 public:
  Statement(SourceLine line = here(), const char* function = __builtin_FUNCTION())
      : line_(line), function_(function) {}
  Statement(const Statement&) = delete;
  Statement& operator=(const Statement&) = delete;
  ~Statement();

  SourceLine line() const { return line_; }
  const char* function() const { return function_; }

 private:
  SourceLine line_;
  const char* function_;
};

// Parameters, by their place in the kernel's signature.
IRON_API Handle parameter(std::size_t place);
IRON_API bool has_constant(std::size_t place);
IRON_API ConstValue constant_parameter(std::size_t place);

// Values. `op` is a name from the IR's table of ops.
IRON_API Handle literal(DType dtype, ConstValue value, SourceLine line);
IRON_API Handle apply(const char* op, Handle a);
IRON_API Handle apply(const char* op, Handle a, Handle b);
IRON_API Handle apply(const char* op, Handle a, Handle b, Handle c);
IRON_API Handle convert(const char* op, DType dtype, Handle value);
IRON_API Handle position(const char* op, unsigned axis, SourceLine line);
IRON_API void split_bits(Handle value, DType dtype, Handle* parts, std::size_t count);
IRON_API Handle join_bits(const Handle* parts, std::size_t count, DType dtype);

// Variables.
IRON_API Handle declare(Handle initial);
IRON_API Handle declare_counter(Handle initial);
IRON_API Handle read(Handle variable, SourceLine line);
IRON_API Handle read_promoted(Handle variable, SourceLine line);
IRON_API void assign(Handle variable, Handle value);

// Memory.
IRON_API Handle shared_array(DType dtype, std::size_t count, SourceLine line);
IRON_API Handle local_array(DType dtype, std::size_t count, SourceLine line);
IRON_API void load(Address address, Handle* values, std::size_t count, const Statement& statement);
IRON_API void store(Address address, const Handle* values, std::size_t count);
IRON_API Handle atomic(const char* op, Address address, const Handle* operands, std::size_t count,
                       bool release, bool acquire, const Statement& statement);
IRON_API void synchronize(const char* op, SourceLine line);

// Control flow.
IRON_API void open_if(Handle condition);
IRON_API void open_else();
IRON_API void open_while(SourceLine line);
IRON_API void break_unless(Handle condition);
IRON_API Handle open_range(Handle begin, Handle end, Handle step);
IRON_API Handle open_countdown(Handle begin, Handle end, Handle step);
IRON_API void close_block();
// Whether to run the author's code for an open block, and then whether to run it again.
IRON_API bool enter_body();
IRON_API bool repeat_body();
IRON_API void abandon_block(SourceLine line) noexcept;
IRON_API void jump(const char* op, SourceLine line);

// Debugging and requirements.
IRON_API void print(const char* format, const Handle* values, std::size_t count, SourceLine line);
IRON_API void assert_that(Handle condition, const char* source, const char* message = nullptr);
IRON_API void require(Handle condition, const char* message);
IRON_API void allow_fast_math(SourceLine line);

}  // namespace iron::detail
