#include "compiler/targets/cuda/instructions.h"

#include <algorithm>

#include "compiler/emit/code_writer.h"
#include "compiler/ir/formula.h"

namespace iron::emit {
namespace {

using namespace ir;

// Returns `pattern` for each number of a range, eight to a line.
std::string listed(std::string_view pattern, std::size_t first, std::size_t count,
                   std::string_view line_break) {
  std::string text;
  for (std::size_t i = 0; i < count; ++i) {
    if (i > 0) text += i % 8 == 0 ? formatted(",{}", line_break) : ", ";
    text += replace_all(std::string(pattern), "#", formatted("{}", first + i));
  }
  return text;
}

std::string ptx_type(DType dtype) {
  if (dtype == f32) return "tf32";
  if (dtype == i8) return "s8";
  const std::string name(to_string(dtype));
  return name.starts_with("f8") ? name.substr(2) : name;
}

// What the text of `mma` and `wgmma` have in common.
struct MatrixTypes {
  explicit MatrixTypes(const Op& op)
      : is_integral(is_integer(op.attributes.left_dtype)),
        depth(32 / size_of(op.attributes.left_dtype)),
        operands(formatted("{}.{}", ptx_type(op.attributes.left_dtype),
                           ptx_type(op.attributes.right_dtype))),
        sum(is_integral ? "i32" : "f32"),
        ptx_sum(is_integral ? "s32" : "f32"),
        constraint(is_integral ? 'r' : 'f') {}

  bool is_integral;
  std::size_t depth;
  std::string operands;
  std::string_view sum;
  std::string_view ptx_sum;
  char constraint;
};

Callee mma_callee(const Op& op) {
  const MatrixTypes types(op);
  const std::string name = "mma_" + replace_all(types.operands, ".", "_");
  CodeWriter code;
  code.open("IRON_FUNCTION void {}({}, {}, {})", name,
            listed(formatted("{}& d#", types.sum), 0, 4, ""), listed("u32 x#", 0, 6, ""),
            listed(formatted("{} c#", types.sum), 0, 4, ""));
  code.line(R"(asm volatile("mma.sync.aligned.m16n8k{0}.row.col.{1}.{2}.{1} ")", types.depth,
            types.ptx_sum, types.operands);
  code.line(R"(    "{{%0, %1, %2, %3}}, {{%4, %5, %6, %7}}, {{%8, %9}}, {{%10, %11, %12, %13}};")");
  code.line("    : {}", listed(formatted(R"("={}"(d#))", types.constraint), 0, 4, ""));
  code.line("    : {}, {});", listed(R"("r"(x#))", 0, 6, ""),
            listed(formatted(R"("{}"(c#))", types.constraint), 0, 4, ""));
  code.close();
  return {name, code.text()};
}

// Only 16-bit operands can be transposed, and only floats negated.
std::string wgmma_options(const Op& op, bool in_registers) {
  if (is_integer(op.attributes.left_dtype)) return "";
  if (size_of(op.attributes.left_dtype) != 2) return ", 1, 1";
  const std::string left = formatted(", {}", op.attributes.transposes_left ? 1 : 0);
  return formatted(", 1, 1{}, {}", in_registers ? "" : left,
                   op.attributes.transposes_right ? 1 : 0);
}

Callee wgmma_callee(const Function& function, const Op& op) {
  const MatrixTypes types(op);
  const std::size_t sums = op.results.size();
  const std::size_t left = left_operands_of(function, op);
  const bool in_registers = left > 1;
  const std::string name =
      formatted("wgmma_{}_{}_{}{}{}", replace_all(types.operands, ".", "_"), 2 * sums,
                in_registers ? 'r' : 's', op.attributes.transposes_left ? 't' : 'n',
                op.attributes.transposes_right ? 't' : 'n');
  constexpr std::string_view in_text = " \"\n      \"";
  const std::string left_text = listed("%#", sums, left, "");

  CodeWriter code;
  code.open("IRON_FUNCTION void {}({} (&d)[{}], {}, u64 b, u32 keeps_sums)", name, types.sum, sums,
            listed(in_registers ? "u32 a#" : "u64 a#", 0, left, ""));
  code.line("asm volatile(");
  code.line(R"(    "{{ .reg .pred keeps; setp.ne.u32 keeps, %{}, 0; ")", sums + left + 1);
  code.line(R"(    "wgmma.mma_async.sync.aligned.m64n{}k{}.{}.{} ")", 2 * sums, types.depth,
            types.ptx_sum, types.operands);
  code.line(R"(    "{{{}}}, ")", listed("%#", 0, sums, in_text));
  code.line(R"(    "{}, %{}, keeps{}; }}")", in_registers ? "{" + left_text + "}" : left_text,
            sums + left, wgmma_options(op, in_registers));
  code.line("    : {}",
            listed(formatted(R"("+{}"(d[#]))", types.constraint), 0, sums, "\n        "));
  code.line(R"(    : {}, "l"(b), "r"(keeps_sums));)",
            listed(in_registers ? R"("r"(a#))" : R"("l"(a#))", 0, left, ""));
  code.close();
  return {name, code.text()};
}

}  // namespace

std::optional<abi::TensorMap> tensor_map_of(const Function& function,
                                            const std::vector<const Op*>& definitions,
                                            const Op& op) {
  const auto rows = formula_of(function, definitions, op.operands[1]);
  const auto columns = formula_of(function, definitions, op.operands[2]);
  const auto row_stride = formula_of(function, definitions, op.operands[3]);
  if (!rows || !columns || !row_stride) return std::nullopt;
  const auto side = [&](std::size_t place) {
    return static_cast<std::uint32_t>(function.bits(op.operands[place]));
  };
  return abi::TensorMap{op.array(),
                        *rows,
                        *columns,
                        *row_stride,
                        side(4),
                        side(5),
                        function.language == Language::triton};
}

std::size_t left_operands_of(const Function& function, const Op& wgmma) {
  return function.dtype(wgmma.operands[wgmma.results.size()]) == u32 ? 4 : 1;
}

Callee callee_of(const Function& function, const Op& op) {
  using enum Opcode;
  const Attributes& attributes = op.attributes;
  const std::string name(info(op.code).name);
  const auto with = [&](const auto& argument) {
    return Callee{formatted("{}<{}>", name, argument)};
  };
  switch (op.code) {
    case intrinsic: return {op.text};
    case mma: return mma_callee(op);
    case wgmma: return wgmma_callee(function, op);
    case widen_fp8_pair: return {formatted("pair_from_{}", to_string(attributes.left_dtype))};
    case round_fp8_pair:
    case round_pair: return {formatted("pair_to_{}", to_string(attributes.left_dtype))};
    case pair_add:
    case pair_sub:
    case pair_mul:
    case pair_fma:
    case pair_min:
    case pair_max:
    case vector_add: return {formatted("{}_{}", name, to_string(attributes.left_dtype))};
    case take_registers:
    case give_up_registers:
    case async_copy: return with(attributes.length);
    case async_wait:
    case tma_wait_reads:
    case tma_wait_writes: return with(unsigned{attributes.pending});
    case tma_load: return with(formatted("{},{}", attributes.is_paired, attributes.is_streaming));
    case store_matrices:
    case load_matrices: return with(attributes.transposes_left);
    default: return {name};
  }
}

}  // namespace iron::emit
