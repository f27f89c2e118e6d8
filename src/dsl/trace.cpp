#include "dsl/trace.h"

#include "dsl/conversions.h"
#include "dsl/forward_variables.h"
#include "dsl/host_state.h"
#include "dsl/literals.h"
#include "dsl/run_time_bounds.h"
#include "dsl/tracer.h"
#include "ir/verify.h"

namespace iron::dsl {

Traced trace(const Kernel& kernel, const Constants& constants) {
  Tracer tracer(kernel, constants);
  detail::Access::instance(kernel).trace();
  const Recording recording = tracer.conclude();
  check_host_state(kernel, constants, tracer.transcriber().take());
  check_literals(recording);

  ir::Function function = resolve_run_time_bounds(apply_conversions(recording));
  ir::verify(function, "tracing");
  return {std::move(function), tracer.warnings()};
}

ir::Function trace_as_written(const Kernel& kernel, const Constants& constants) {
  Tracer tracer(kernel, constants);
  detail::Access::instance(kernel).trace();
  const Recording recording = tracer.conclude();
  return VariableForwarder(recording.function, recording.variables).run();
}

}  // namespace iron::dsl
