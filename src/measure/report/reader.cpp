#include "measure/report/reader.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "measure/report/escape.h"
#include "support/errors.h"
#include "support/utf8.h"

namespace iron::report {
namespace {

using Json = nlohmann::json;

constexpr int document_version = 1;
constexpr std::size_t max_depth = 1000;
constexpr std::size_t max_pending_mib = 128;

// Joined files can have a byte-order mark on any line.
std::string_view stripped(std::string_view line) { return trim(without_bom(line)); }

// Copying and printing JSON recurse.
bool nests_too_deeply(std::string_view json) {
  if (json.size() < max_depth) return false;
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < json.size() && depth < max_depth; ++at) {
    const char c = json[at];
    if (c == '\\') ++at;
    if (c == '"') in_string = !in_string;
    if (!in_string && (c == '[' || c == '{')) ++depth;
    if (!in_string && (c == ']' || c == '}') && depth > 0) --depth;
  }
  return depth == max_depth;
}

void check_version(const events::Start& start) {
  if (!start.runner_version.empty() && events::major_version(start.runner_version) >
                                           events::major_version(events::protocol_version)) {
    throw usage_error("the records have version {}, and this iron reads up to {}: update iron",
                      one_line(start.runner_version), events::protocol_version);
  }
}

// A document's records are put back after the environment that they came from.
using Turn = std::pair<std::uint64_t, bool>;

Turn turn_of(std::string_view section, const Json& record) {
  const auto place = record.find("environment");
  return {place != record.end() && place->is_number_unsigned() ? place->get<std::uint64_t>() : 0,
          section != "environments"};
}

}  // namespace

void Reader::feed(std::string_view text) {
  std::size_t end = pending_.size();
  pending_ += text;
  std::size_t start = 0;
  while (!may_be_document_ && (end = pending_.find('\n', end)) != std::string::npos) {
    const std::string_view line = stripped(std::string_view(pending_).substr(start, end - start));
    if (!line.empty() && !read_record(line, "")) {
      may_be_document_ = records_ == 0 && line.starts_with('{');
      if (may_be_document_) break;
      refuse(line);
    }
    start = ++end;
    ++line_;
  }
  pending_.erase(0, start);
  if (pending_.size() > max_pending_mib << 20) {
    throw usage_error("{}, line {}: a record or a document is larger than the limit of {} MiB",
                      name_, line_, max_pending_mib);
  }
}

std::optional<std::string> Reader::finish() {
  std::optional<std::string> warning;
  const std::string_view rest = stripped(pending_);
  if (may_be_document_) {
    read_document();
  } else if (!rest.empty() && !read_record(rest, "")) {
    const bool is_whole = Json::accept(rest);
    if (is_whole && records_ == 0) {
      read_document();
    } else if (is_whole || records_ == 0) {
      refuse(rest);
    } else {
      warning =
          formatted("{}, line {}: the last record is cut short, and was left out", name_, line_);
    }
  }
  if (records_ == 0) throw usage_error("{} is empty: it has no records", name_);
  if (known_records_ == 0) throw usage_error("{} has no records that this iron knows", name_);
  return warning;
}

// Returns false if the text is no record. An empty `place` is the current line.
bool Reader::read_record(std::string_view text, std::string_view place) {
  try {
    if (nests_too_deeply(text)) throw usage_error("the record nests too deeply");
    const std::optional<events::Record> record = events::parse_line(text);
    if (!record) return false;
    if (const auto* start = std::get_if<events::Start>(&*record)) check_version(*start);
    ++records_;
    if (!std::holds_alternative<events::Unknown>(*record)) ++known_records_;
    receiver_(*record, text);
    return true;
  } catch (const Error& error) {
    throw usage_error("{}, {}: {}", name_, place.empty() ? formatted("line {}", line_) : place,
                      error.what());
  }
}

void Reader::read_document() {
  const std::string_view first_line =
      stripped(std::string_view(pending_).substr(0, pending_.find('\n')));
  if (nests_too_deeply(pending_)) throw usage_error("{} nests too deeply", name_);
  Json document;
  try {
    document = Json::parse(pending_);
  } catch (const Json::exception& error) {
    const auto* syntax = dynamic_cast<const Json::parse_error*>(&error);
    if (first_line != "{" || syntax == nullptr) refuse(first_line);
    const auto before =
        std::ranges::count(std::string_view(pending_).substr(0, syntax->byte - 1), '\n');
    throw usage_error("{}, line {}: the document is not valid JSON", name_,
                      line_ + static_cast<std::size_t>(before));
  }
  if (!document.contains("version")) refuse(first_line);
  const Json& version = document["version"];
  if (!version.is_number()) throw usage_error("{}: its 'version' is not a number", name_);
  if (version >= document_version + 1) {
    throw usage_error("{} has version {}, and this iron reads up to {}: update iron", name_,
                      version.dump(), document_version);
  }
  // The start says whether the rest can be read, and the end has to follow it.
  const auto read = [&](const Json& record, const std::string& place) {
    if (record.is_object()) read_record(record.dump(), place);
  };
  read(document["start"], "start");
  std::multimap<Turn, std::pair<const Json*, std::string>> in_order;
  for (const auto& [key, records] : document.items()) {
    for (std::size_t i = 0; records.is_array() && i < records.size(); ++i) {
      in_order.emplace(turn_of(key, records[i]),
                       std::pair(&records[i], formatted("{}[{}]", one_line(key), i)));
    }
  }
  for (const auto& [turn, entry] : in_order) read(*entry.first, entry.second);
  read(document["done"], "done");
}

void Reader::refuse(std::string_view line) const {
  require_utf8(line, name_, line_);
  throw usage_error("{}, line {}: {}: {}", name_, line_,
                    Json::accept(line) ? "a record is an object with a \"type\", and this is not"
                                       : "this is not valid JSON",
                    shortened(one_line(line), 80));
}

}  // namespace iron::report
