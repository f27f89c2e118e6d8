#include "runtime/cuda/cuda_file.h"

#include <algorithm>
#include <array>

#include "runtime/cuda/nvrtc.h"
#include "runtime/cuda/source_scan.h"
#include "support/errors.h"
#include "support/parse.h"

namespace iron::device::cuda {
namespace {

// NVRTC has no reflection, but it does give the mangled name of any kernel. So this follows the
// author's code, and spells each type as a number among the template arguments of `iron_describe`:
// its size << 8, 128 for a pointer, 64 for one to const, and below them its place in `dtypes`.
// Every name has a prefix, since the author's macros still hold.
constexpr const char* probe_source = R"(
#line 1 "<iron>"
struct __half;
struct __nv_bfloat16;
#define IRON_CODE(...) { static constexpr unsigned long long iron_code = __VA_ARGS__; };
#define IRON_EACH template <class iron_t> struct
template <class iron_t, bool = __is_enum(iron_t)> struct iron_number IRON_CODE(0)
IRON_EACH iron_integer
  IRON_CODE(5 + (iron_t(-1) > iron_t(0)) + (sizeof(iron_t) == 8 ? 6 : sizeof(iron_t) & 6))
IRON_EACH iron_number<iron_t, true> : iron_integer<__underlying_type(iron_t)> {};
#define IRON_NUMBER(type, code) template <> struct iron_number<type> IRON_CODE(code)
IRON_NUMBER(float, 1) IRON_NUMBER(__half, 2) IRON_NUMBER(__nv_bfloat16, 3) IRON_NUMBER(bool, 4)
IRON_NUMBER(double, 13)
#define IRON_INTEGER(type) template <> struct iron_number<type> : iron_integer<type> {};
#define IRON_INTEGERS(type) IRON_INTEGER(signed type) IRON_INTEGER(unsigned type)
IRON_INTEGER(char) IRON_INTEGERS(char) IRON_INTEGERS(short) IRON_INTEGERS(int)
IRON_INTEGERS(long) IRON_INTEGERS(long long)
IRON_EACH iron_type IRON_CODE(sizeof(iron_t) << 8 | iron_number<iron_t>::iron_code)
IRON_EACH iron_type<iron_t&> : iron_type<iron_t> {};
IRON_EACH iron_type<const iron_t> : iron_type<iron_t> {};
IRON_EACH iron_type<iron_t*> IRON_CODE(8 << 8 | 128 | iron_number<iron_t>::iron_code)
IRON_EACH iron_type<const iron_t*> IRON_CODE(iron_type<iron_t*>::iron_code | 64)

template <unsigned long long...> struct iron_list {};
template <class... iron_t> iron_list<iron_type<iron_t>::iron_code...> iron_codes(void (*)(iron_t...));
template <int iron_n, class, class... iron_t> struct iron_nth : iron_nth<iron_n - 1, iron_t...> {};
template <class iron_first, class... iron_t> struct iron_nth<0, iron_first, iron_t...> {
  typedef iron_first iron_found;
};
template <int iron_n, class... iron_t>
typename iron_nth<iron_n, iron_t...>::iron_found iron_parameter(void (*)(iron_t...));
template <class> __global__ void iron_describe() {}
)";

constexpr std::array<std::optional<DType>, 14> dtypes{
    std::nullopt, f32, f16, bf16, boolean, i8, u8, i16, u16, i32, u32, i64, u64, std::nullopt};
constexpr std::uint64_t dtype_mask = 63;
constexpr std::uint64_t const_bit = 64;
constexpr std::uint64_t pointer_bit = 128;

struct Field {
  std::string key;
  unsigned parameter;
};

std::vector<Field> fields_named_by(const Constants& constants,
                                   const std::vector<std::string>& names) {
  std::vector<Field> fields;
  for (const auto& [key, value] : constants.entries()) {
    const std::string head = key.substr(0, key.find('.'));
    const auto named = std::ranges::find(names, head);
    if (head != key && !head.empty() && named != names.end())
      fields.push_back({key, static_cast<unsigned>(named - names.begin())});
  }
  return fields;
}

// Returns code that names the type of a list of each field's code and offset.
std::string field_probe(const std::string& function, const std::vector<Field>& fields) {
  std::string text;
  std::vector<std::string> codes;
  for (const Field& field : fields) {
    const std::string type = formatted("iron_owner_{}", codes.size());
    text += formatted("typedef decltype(iron_parameter<{}>(&{})) {};\n", field.parameter, function,
                      type);
    codes.push_back(
        formatted("iron_type<decltype((({0}*)0)->{1})>::iron_code, __INTADDR__(&(({0}*)0)->{1})",
                  type, field.key.substr(field.key.find('.') + 1)));
  }
  return text + formatted("typedef iron_list<{}> iron_fields;\n", join(codes));
}

// An `unsigned long long` template argument is mangled as "Ly", its digits and "E".
std::vector<std::uint64_t> numbers_in(std::string_view symbol) {
  std::vector<std::uint64_t> numbers;
  for (const std::string& part : split(symbol, 'E')) {
    if (const std::size_t start = part.rfind("Ly"); start != std::string::npos)
      numbers.push_back(parse_natural(part.substr(start + 2)).value_or(0));
  }
  return numbers;
}

bool is_struct(std::uint64_t code) { return (code & (pointer_bit | dtype_mask)) == 0; }

Input input_for(std::string name, unsigned parameter, std::size_t offset, std::uint64_t code) {
  return {std::move(name),
          parameter,
          offset,
          code >> 8,
          dtypes.at(code & dtype_mask),
          (code & pointer_bit) != 0,
          (code & const_bit) != 0};
}

}  // namespace

FileKernel compile_file(const detail::CudaSource& source, const Constants& constants,
                        int capability, const KernelCache& cache) {
  if (source.function.empty()) throw usage_error("the kernel in {} needs a name", source.file);
  const SourceTree tree = read_source_tree(source.file, source.include);
  std::vector<std::string> names = parameter_names(tree, source.function);
  const std::vector<Field> fields = fields_named_by(constants, names);
  const CompiledFile compiled =
      compile(source, tree, probe_source + field_probe(source.function, fields),
              {"&" + source.function,
               formatted("&iron_describe<decltype(iron_codes(&{}))>", source.function),
               "&iron_describe<iron_fields>"},
              capability, cache);

  const std::vector<std::uint64_t> codes = numbers_in(compiled.symbols.at(1));
  const std::vector<std::uint64_t> field_codes = numbers_in(compiled.symbols.at(2));
  if (names.size() != codes.size()) names.assign(codes.size(), "");
  FileKernel kernel{source.function, compiled.cubin, compiled.symbols.at(0), {}, {}};
  for (unsigned index = 0; index < codes.size(); ++index) {
    const std::string name = names[index].empty() ? formatted("{}", index) : names[index];
    kernel.parameter_bytes.push_back(codes[index] >> 8);
    if (!is_struct(codes[index])) {
      kernel.inputs.push_back(input_for(name, index, 0, codes[index]));
    } else if (std::ranges::count(fields, index, &Field::parameter) == 0) {
      throw usage_error("{0}: '{1}' is a struct, so set its fields, as in the constant '{1}.FIELD'",
                        source.function, name);
    }
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (fields[i].parameter != index) continue;
      const std::uint64_t code = field_codes.at(2 * i);
      if (is_struct(code) || (code & pointer_bit) != 0)
        throw usage_error("{}: the field '{}' is not a number", source.function, fields[i].key);
      kernel.inputs.push_back(input_for(fields[i].key, index, field_codes.at((2 * i) + 1), code));
    }
  }
  return kernel;
}

}  // namespace iron::device::cuda
