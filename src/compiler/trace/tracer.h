// The state of one trace, which the calls in iron/detail/trace.h work on.
#pragma once

#include <iron/detail/trace.h>

#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "compiler/ir/builder.h"
#include "compiler/trace/recording.h"
#include "compiler/trace/statement_order.h"
#include "compiler/trace/trace.h"
#include "compiler/trace/transcript.h"

namespace iron::dsl {

using detail::Handle;

class Tracer : public ir::Builder {
 public:
  /// Become the calling thread's tracer, until destroyed
  Tracer(const Kernel& kernel, const Constants& constants, Transcriber transcriber = {});
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer() override;

  /// Return this thread's tracer, set to that line. Throws an `Error` outside a kernel, or if a
  /// mistake was noted where nothing could be thrown.
  static Tracer& at(SourceLine line);

  /// Return this thread's tracer, or null
  static Tracer* active() noexcept;

  /// Wrap a value for the author, tagged with the block that it belongs to
  Handle handle(ir::ValueId value);

  /// Unwrap a value. Throws an `Error`, with both lines, if it has left its block or its kernel.
  ir::ValueId use(Handle handle) const;

  Handle parameter(std::size_t place);
  bool has_constant(std::size_t place) const;
  ConstValue constant_parameter(std::size_t place) const;

  /// Return the constant for a number, and remember the number if the dtype does not hold it
  ir::ValueId literal(DType dtype, ConstValue number);

  /// Return the number that was written for a constant, if its dtype does not hold that
  std::optional<ConstValue> unheld_literal(ir::ValueId value) const;

  void mark_promoted(ir::ValueId value) { recording_.promoted.insert(value); }
  void mark_counter(ir::ValueId variable) { counters_.insert(variable); }
  bool is_counter(ir::ValueId variable) const { return counters_.contains(variable); }

  ir::ValueId declare(ir::ValueId initial);
  ir::ValueId declare_array(ir::Type type, std::size_t length);
  std::optional<std::size_t> length_of(ir::ValueId array) const;

  /// Start a branch or a loop, whose first block takes these arguments
  void open(ir::Opcode code, ir::Values operands, ir::Values arguments = {});
  void open_else();
  void close();
  bool enter_body();
  bool is_in_block() const { return !open_.empty(); }
  bool is_in_loop() const;
  std::size_t scope() const { return open_.empty() ? 0 : open_.back().scope; }

  /// Note a mistake from a destructor. The next DSL call, or the end of the trace, throws it.
  void defer_error(std::string message);

  StatementOrder& statements() { return statements_; }
  Transcriber& transcriber() { return transcriber_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

  void append(ir::Op op) override;

  Recording conclude();

 private:
  struct OpenOp {
    ir::Op op;
    std::size_t scope;
  };

  Tracer(const Kernel& kernel, const Constants& constants, std::vector<Parameter> parameters,
         Transcriber transcriber);
  std::size_t new_scope();
  void end_block();

  Tracer* outer_;
  std::uint32_t serial_;
  const Constants* constants_;
  std::vector<Parameter> parameters_;
  std::vector<OpenOp> open_;
  std::vector<bool> scope_is_open_{true};
  std::vector<std::size_t> scope_of_;
  Recording recording_;
  std::unordered_set<ir::ValueId> counters_;
  std::unordered_map<ir::ValueId, std::size_t> array_lengths_;
  StatementOrder statements_;
  Transcriber transcriber_;
  std::vector<std::string> warnings_;
  std::string deferred_error_;
};

}  // namespace iron::dsl
