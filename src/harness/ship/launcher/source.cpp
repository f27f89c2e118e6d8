#include <algorithm>

#include "compiler/emit/code_writer.h"
#include "compiler/emit/prelude.h"
#include "harness/ship/launcher/assumptions.h"
#include "harness/ship/launcher/checks.h"
#include "harness/ship/launcher/launcher.h"
#include "harness/ship/launcher/spelling.h"
#include "support/numbers.h"

namespace iron::runner::launcher {
namespace {

static_assert(ir::max_parameters == 64 && abi::max_tensor_maps == 16 &&
                  abi::tensor_map_bytes == 128 && abi::tensor_map_step == 16 &&
                  max_grid_size == 0xFFFF0000,
              "prelude/launcher.h has these numbers too");

constexpr const char* functions = R"(
int {0}_load({0}_kernel* kernel, iron_error* error) {{
  return iron_load(&iron_this_plan, kernel != NULL ? &kernel->loaded : NULL, error);
}}

{1} {{
  return {0}_launch_with_workspace(kernel, grid, stream, iron_at_address(0, 0), {4}error);
}}

size_t {0}_workspace_bytes(const {0}_kernel* kernel) {{
  return iron_workspace_bytes(&iron_this_plan, kernel != NULL ? kernel->loaded.resident_groups : 0);
}}

{3} {{
  iron_argument arguments[] = {{
{2}      {{0, 0}}}};
  return iron_launch(&iron_this_plan, kernel != NULL ? &kernel->loaded : NULL, &grid, stream,
                     workspace, arguments, error);
}}

int {0}_wait(const {0}_kernel* kernel, iron_stream stream, iron_error* error) {{
  return iron_wait(&iron_this_plan, kernel != NULL ? &kernel->loaded : NULL, stream, error);
}}

void {0}_unload({0}_kernel* kernel) {{
  iron_unload(kernel != NULL ? &kernel->loaded : NULL);
}}
)";

// Numbers, because C99 allows a string only 4,095 characters. A last zero ends PTX.
std::string code_array(std::string_view code) {
  constexpr std::size_t per_line = 24;
  std::string text = formatted(
      "static const union {{\n  unsigned char bytes[{}];\n  uint64_t alignment;\n}} iron_code = {{{{",
      code.size() + 1);
  for (std::size_t k = 0; k < code.size(); ++k)
    text += formatted("{}{},", k % per_line == 0 ? "\n" : "", static_cast<unsigned char>(code[k]));
  return text + "0}};\n\n";
}

std::string encode_function(const abi::LaunchPlan& plan) {
  if (plan.tensor_maps.empty()) return "";
  emit::CodeWriter out;
  out.open("static uint32_t iron_encode_maps(const iron_argument* arguments, unsigned char* maps)");
  out.line("uint32_t usable = 0;");
  for (std::size_t k = 0; k < plan.tensor_maps.size(); ++k) {
    const abi::TensorMap& map = plan.tensor_maps[k];
    const DType dtype = plan.parameters[map.tensor].dtype;
    out.line(
        "usable |= iron_encode_map(maps, {}, arguments[{}], {}, {}, {:d}, {}, {}, {}, {}, {});", k,
        map.tensor, abi::tensor_map_type(dtype), size_of(dtype), map.is_unbounded(),
        formula_in_c(map.rows), formula_in_c(map.columns), formula_in_c(map.row_stride),
        map.box_rows, map.box_columns);
  }
  out.line("return usable;");
  out.close("\n");
  return out.text();
}

std::string plan_tables(const Subject& subject, std::string_view compiler, bool has_checks) {
  const abi::LaunchPlan& plan = subject.generated.source.plan;
  emit::CodeWriter out;
  out.open("static const iron_parameter iron_parameters[] =");
  for (const abi::Parameter& parameter : plan.parameters) {
    out.line("{{{}, {}, {:d}, {:d}}},", literal(parameter.name),
             parameter.is_tensor && parameter.is_used ? bits_of(parameter.dtype) : 0,
             parameter.is_written, parameter.may_alias);
  }
  out.line("{{NULL, 0, 0, 0}}");
  out.close(";\n");

  out.open("static const char* const iron_assertions[] =");
  for (const std::string& assertion : plan.assertions) out.line("{},", literal(assertion));
  out.line("NULL");
  out.close(";\n");

  const Dim3 group = plan.group.value_or(Dim3());
  out.open("static const iron_plan iron_this_plan =");
  out.line(".entry = {},", c_string_literal(plan.entry));
  out.line(".code = iron_code.bytes,");
  out.line(".compiler = {},", literal(compiler));
  out.line(".capability = {},", subject.capability);
  out.line(".is_ptx = {:d},", subject.is_portable);
  out.line(".parameters = iron_parameters,");
  out.line(".assertions = iron_assertions,");
  out.line(".group = {{{}, {}, {}}},", group.x, group.y, group.z);
  out.line(".partial_groups = {:d},", plan.partial_groups);
  out.line(".real_group_threads = {},", plan.real_group_threads);
  out.line(".coarsening = {},", plan.coarsening);
  out.line(".cluster = {},", plan.cluster);
  out.line(".persistent = {:d},", plan.persistent);
  out.line(".shared_bytes = {},", plan.shared_bytes);
  out.line(".dynamic_shared_bytes = {},", plan.shared_is_dynamic ? plan.shared_bytes : 0);
  std::string hidden;
  for (const abi::Hidden one : plan.hidden)
    hidden += formatted("iron_hidden_{}, ", abi::to_string(one));
  out.line(".hidden = {{{}iron_hidden_end}},", hidden);
  out.line(".max_parts = {},", plan.max_parts);
  out.line(".workspace_counter_bytes = {},", plan.workspace_bytes(0));
  out.line(".workspace_group_bytes = {},", plan.workspace_group_bytes);
  out.line(".check = {},", has_checks ? "iron_check" : "NULL");
  out.line(".check_assumptions = {},",
           subject.generated.assumptions.is_empty() ? "NULL" : "iron_check_assumptions");
  out.line(".required_maps = {},", plan.required_maps);
  out.line(".map_count = {},", plan.tensor_maps.size());
  out.line(".encode_maps = {}", plan.tensor_maps.empty() ? "NULL" : "iron_encode_maps");
  out.close(";");
  return out.text();
}

std::string argument(const abi::Parameter& parameter, const std::string& name) {
  if (parameter.is_tensor) return formatted("{0}.address, {0}.length", name);
  if (is_float(parameter.dtype))
    return formatted("iron_{}_bits({}), 0", to_string(parameter.dtype), name);
  if (parameter.dtype == boolean) return name + " != 0, 0";
  if (is_packed(parameter.dtype)) return formatted("(uint8_t){} & 15u, 0", name);
  return formatted("(uint{}_t){}, 0", bit_width(parameter.dtype), name);
}

std::string public_functions(const Subject& subject) {
  const abi::LaunchPlan& plan = subject.generated.source.plan;
  std::vector<std::string> names;
  std::string passed;
  std::string arguments;
  for (const abi::Parameter& parameter : plan.parameters) {
    names.push_back(formatted("p{}", names.size()));
    passed += names.back() + ", ";
    arguments += formatted("      {{{}}},\n", argument(parameter, names.back()));
  }
  return formatted(functions, subject.name, launch_signature(subject.name, plan, names), arguments,
                   launch_signature(subject.name, plan, names, true), passed);
}

}  // namespace

std::string source_for(const Subject& subject, std::string_view code, std::string_view compiler) {
  const abi::LaunchPlan& plan = subject.generated.source.plan;
  const std::string checks = check_function(subject.generated.checks, plan);
  const std::string own = checks + assumptions_function(subject.generated.assumptions) +
                          encode_function(plan) + plan_tables(subject, compiler, !checks.empty()) +
                          public_functions(subject);
  return formatted("// {0}, generated by Iron.\n#include \"{0}.h\"\n\n", subject.name) +
         emit::prelude_for(own, {"launcher", "launcher_numbers", "launcher_ranges"}) +
         code_array(code) + own;
}

}  // namespace iron::runner::launcher
