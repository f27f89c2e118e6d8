#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "measure/records/records.h"

namespace iron::report {

/// Turns a saved run into records, a piece at a time. It tells a stream from a document by itself.
///
/// Throws an `Error` that names the line of a malformed record, for a newer major version, and if
/// there is no record at all.
class Reader {
 public:
  /// Takes a record, known or not, and its text on one line
  using Receiver = std::function<void(const events::Record&, std::string_view)>;

  /// `name` is what errors call the input
  Reader(std::string name, Receiver receiver)
      : name_(std::move(name)), receiver_(std::move(receiver)) {}

  void feed(std::string_view text);

  /// Return a warning if the last line was cut short
  std::optional<std::string> finish();

 private:
  bool read_record(std::string_view text, std::string_view place);
  void read_document();
  [[noreturn]] void refuse(std::string_view line) const;

  std::string name_;
  Receiver receiver_;
  std::string pending_;
  std::size_t line_ = 1;  ///< The one that `pending_` starts on
  std::size_t records_ = 0;
  std::size_t known_records_ = 0;
  bool may_be_document_ = false;
};

}  // namespace iron::report
