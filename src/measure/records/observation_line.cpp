#include "measure/records/observation_line.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "support/read_float.h"

namespace iron::events {
namespace {

constexpr std::string_view opening = R"({"type":"observation")";

bool is_plain(char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; }

class Writer {
 public:
  Writer() {
    line_.reserve(320);
    line_ += opening;
  }

  template <class Type>
  Writer& operator()(std::string_view name, const Type& field) {
    line_.append(",\"").append(name).append("\":");
    put(field);
    return *this;
  }

  std::optional<std::string> finish() && {
    if (!ok_) return std::nullopt;
    return std::move(line_) + '}';
  }

 private:
  void put(std::string_view text) {
    ok_ = ok_ && std::ranges::all_of(text, is_plain);
    line_.append("\"").append(text).append("\"");
  }
  void put(Phase phase) { put(to_string(phase)); }
  void put(bool value) { line_ += value ? "true" : "false"; }
  void put(std::uint64_t value) { put_number(value); }
  void put(double value) { std::isfinite(value) ? put_number(value) : void(line_ += "null"); }
  void put(const std::optional<double>& value) { put(value.value_or(NAN)); }

  template <class Number>
  void put_number(Number value) {
    std::array<char, 32> digits{};
    line_.append(digits.data(),
                 std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
  }

  std::string line_;
  bool ok_ = true;
};

class Reader {
 public:
  explicit Reader(std::string_view line) : rest_(line), ok_(skip(opening)) {}

  template <class Type>
  Reader& operator()(std::string_view name, Type& field) {
    ok_ = ok_ && skip(",\"") && skip(name) && skip("\":") && take(field);
    return *this;
  }

  bool succeeded() const { return ok_ && rest_ == "}"; }

 private:
  bool skip(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  bool take(std::string& text) {
    if (!skip("\"")) return false;
    text.assign(rest_.begin(), std::ranges::find_if_not(rest_, is_plain));
    rest_.remove_prefix(text.size());
    return skip("\"");
  }
  bool take(Phase& phase) {
    phase = skip(R"("exploratory")") ? Phase::exploratory : Phase::confirmatory;
    return phase == Phase::exploratory || skip(R"("confirmatory")");
  }
  bool take(bool& value) {
    value = skip("true");
    return value || skip("false");
  }
  bool take(std::optional<double>& value) { return skip("null") || take(value.emplace()); }

  template <class Number>
  bool take(Number& value) {
    // from_chars would also take "inf" and "nan".
    if (rest_.empty() || rest_.front() < '0' || rest_.front() > '9') return false;
    if constexpr (std::is_floating_point_v<Number>) {
      const std::size_t length = read_float(rest_, value);
      rest_.remove_prefix(length);
      return length > 0;
    } else {
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      return error == std::errc();
    }
  }

  std::string_view rest_;
  bool ok_;
};

}  // namespace

std::optional<std::string> write_plain_observation(const Observation& observation) {
  Writer writer;
  list_observation(writer, observation);
  return std::move(writer).finish();
}

std::optional<Observation> read_plain_observation(std::string_view line) {
  Reader reader(line);
  Observation observation;
  list_observation(reader, observation);
  if (!reader.succeeded()) return std::nullopt;
  return observation;
}

}  // namespace iron::events
