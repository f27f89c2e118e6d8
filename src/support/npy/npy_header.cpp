#include "support/npy/npy_header.h"

#include <algorithm>

#include "support/errors.h"
#include "support/parse.h"

namespace iron::npy {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t max_header_bytes = 1 << 20;
constexpr std::size_t max_array_bytes = std::size_t{1} << 40;
constexpr std::size_t max_axes = 64;

char kind_of(DType dtype) {
  if (dtype == boolean) return 'b';
  if (is_float(dtype)) return 'f';
  return is_signed_integer(dtype) ? 'i' : 'u';
}

std::size_t bytes_of(std::size_t item_bytes, const std::vector<std::size_t>& shape) {
  if (std::ranges::find(shape, 0) != shape.end()) return 0;
  std::size_t bytes = item_bytes;
  for (const std::size_t length : shape) {
    if (__builtin_mul_overflow(bytes, length, &bytes) || bytes > max_array_bytes)
      throw usage_error("its shape is past the limit of 1 TiB");
  }
  return bytes;
}

// Reads "<f4".
Type simple_type(std::string_view code) {
  const std::string_view whole = code;
  const bool is_big_endian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  const char kind = code.empty() ? ' ' : code.front();
  if (kind == 'O') throw usage_error("it holds Python objects");
  const std::size_t bytes = code.empty() ? 0 : parse_natural(code.substr(1)).value_or(0);
  const bool is_raw = (kind == 'V' || kind == 'S') && bytes > 0 && bytes <= max_array_bytes;
  const Type type{formatted("'{}'", whole), is_raw ? 'V' : kind, bytes, is_big_endian && !is_raw};
  const bool is_double = (kind == 'f' && bytes == 8) || (kind == 'c' && bytes == 16);
  if (is_raw || is_double || type.dtype()) return type;
  throw usage_error("no kernel can take its dtype, '{}'", whole.substr(0, 40));
}

// The few Python literals that a header is made of.
class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Header header() {
    Header header;
    std::vector<std::string_view> missing{"descr", "fortran_order", "shape"};
    sequence("{", "}", [&] {
      const std::string_view key = string();
      if (std::erase(missing, key) == 0) throw malformed();
      expect(":");
      if (key == "descr") header.type = type(0);
      if (key == "shape") header.shape = shape();
      if (key == "fortran_order") header.is_fortran_order = truth();
    });
    if (!missing.empty()) throw usage_error("its header has no '{}'", missing.front());
    if (!trim(text_.substr(at_)).empty()) throw malformed();
    return header;
  }

 private:
  Error malformed() const { return usage_error("its header is malformed at character {}", at_); }

  bool sees(std::string_view word) {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    return text_.substr(at_).starts_with(word);
  }

  bool accept(std::string_view word) {
    const bool seen = sees(word);
    if (seen) at_ += word.size();
    return seen;
  }

  void expect(std::string_view word) {
    if (!accept(word)) throw malformed();
  }

  template <class Item>
  void sequence(std::string_view open, std::string_view close, const Item& item) {
    expect(open);
    while (!accept(close)) {
      item();
      if (!sees(close)) expect(",");
    }
  }

  bool truth() {
    if (accept("True")) return true;
    expect("False");
    return false;
  }

  std::string_view string() {
    if (!accept("'")) expect("\"");
    const std::size_t start = at_;
    while (at_ < text_.size() && text_[at_] != text_[start - 1])
      at_ += text_[at_] == '\\' ? 2U : 1U;
    if (at_ >= text_.size()) throw malformed();
    return text_.substr(start, at_++ - start);
  }

  std::vector<std::size_t> shape() {
    std::vector<std::size_t> lengths;
    sequence("(", ")", [&] {
      const std::size_t end = std::min(text_.find_first_not_of("0123456789", at_), text_.size());
      const auto length = parse_natural(text_.substr(at_, end - at_));
      if (!length || lengths.size() == max_axes) throw malformed();
      lengths.push_back(*length);
      at_ = end;
      accept("L");  // Python 2 wrote this.
    });
    return lengths;
  }

  // Reads ('name', type) or ('name', type, shape), and returns its size. Padding is a field too.
  std::size_t field(unsigned depth) {
    expect("(");
    if (sees("(")) {
      sequence("(", ")", [&] { string(); });  // A title and a name.
    } else {
      string();
    }
    expect(",");
    const Type item = type(depth + 1);
    if (item.is_big_endian) throw usage_error("its structs have a big-endian field");
    const std::size_t bytes = accept(",") && sees("(") ? bytes_of(item.bytes, shape()) : item.bytes;
    accept(",");
    expect(")");
    return bytes;
  }

  Type type(unsigned depth) {
    if (!sees("[")) return simple_type(string());
    if (depth > max_axes) throw malformed();
    const std::size_t start = at_;
    std::size_t bytes = 0;
    sequence("[", "]", [&] { bytes += field(depth); });
    if (bytes == 0) throw usage_error("its structs are empty");
    return {std::string(text_.substr(start, at_ - start)), 'V', bytes};
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

std::string_view take(std::string_view& contents, std::size_t bytes) {
  if (contents.size() < bytes) throw usage_error("it ends within its header");
  const std::string_view taken = contents.substr(0, bytes);
  contents.remove_prefix(bytes);
  return taken;
}

}  // namespace

Type Type::of(DType dtype) {
  const std::size_t bytes = size_of(is_float(dtype) && dtype != f16 ? f32 : dtype);
  return {formatted("'{}{}{}'", bytes == 1 ? '|' : '<', kind_of(dtype), bytes), kind_of(dtype),
          bytes};
}

std::optional<DType> Type::dtype() const {
  if (kind == 'c' && bytes == 8) return f32;
  for (const DType known : {f32, f16, i8, u8, i16, u16, i32, u32, i64, u64, boolean}) {
    if (kind == kind_of(known) && bytes == size_of(known)) return known;
  }
  return std::nullopt;
}

std::string Type::name() const {
  if (is_raw()) return "bytes";
  if (kind == 'c') return formatted("complex{}", 8 * bytes);
  return kind == 'b' ? "boolean" : formatted("{}{}", kind, 8 * bytes);
}

std::size_t Header::items() const { return bytes_of(1, shape); }

Header take_header(std::string_view& contents) {
  if (contents.starts_with("PK"))
    throw usage_error("it is an .npz archive: save one array with np.save");
  if (!contents.starts_with(magic)) throw usage_error("it is not in the .npy format");
  const std::string_view version = take(contents, magic.size() + 2).substr(magic.size());
  const auto major = static_cast<unsigned char>(version[0]);
  if (major < 1 || major > 3)
    throw usage_error("its format is version {}, and Iron reads 1 to 3", major);

  std::size_t length = 0;
  const std::string_view digits = take(contents, major == 1 ? 2 : 4);
  for (std::size_t i = 0; i < digits.size(); ++i)
    length |= std::size_t{static_cast<unsigned char>(digits[i])} << (8 * i);
  if (length > max_header_bytes)
    throw usage_error("its header has {} bytes, and the limit is 1 MiB", length);

  Header header = Parser(take(contents, length)).header();
  header.is_utf8 = major == 3;
  const std::size_t wanted = bytes_of(header.type.bytes, header.shape);
  if (contents.size() < wanted) {
    throw usage_error("it is cut short: its shape needs {} bytes of data, and it has {}", wanted,
                      contents.size());
  }
  contents = contents.substr(0, wanted);
  return header;
}

std::string to_bytes(const Header& header) {
  constexpr std::size_t alignment = 64;
  std::string lengths;
  for (const std::size_t length : header.shape) lengths += formatted("{},", length);
  std::string text =
      formatted("{{'descr': {}, 'fortran_order': {}, 'shape': ({}), }}", header.type.descr,
                header.is_fortran_order ? "True" : "False", lengths);
  const bool is_short = !header.is_utf8 && text.size() + alignment <= 0xFFFF;
  const std::size_t digits = is_short ? 2 : 4;
  while ((magic.size() + 2 + digits + text.size() + 1) % alignment != 0) text += ' ';
  text += '\n';

  std::string bytes(magic);
  const char long_version = header.is_utf8 ? 3 : 2;
  bytes += {is_short ? char{1} : long_version, 0};
  for (std::size_t i = 0; i < digits; ++i) bytes += static_cast<char>(text.size() >> (8 * i));
  return bytes + text;
}

}  // namespace iron::npy
