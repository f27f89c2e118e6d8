// Where a measurement's records go.
#pragma once

#include <iron/measure/records.h>

#include <functional>
#include <string>
#include <vector>

namespace iron::measure {

/// Receives each record as it is made, never inside a timed batch. An empty one drops them.
using ObservationSink = std::function<void(const events::Event&)>;

/// Keeps records. It must outlive the result of `sink()`.
class InMemorySink {
 public:
  /// Return a sink that appends to this
  ObservationSink sink() {
    return [this](const events::Event& event) { events_.push_back(event); };
  }

  /// Return every record, in order
  const std::vector<events::Event>& all() const { return events_; }

  /// Return the records of one type, in order
  template <class Record>
  std::vector<Record> only() const {
    std::vector<Record> found;
    for (const events::Event& event : events_) {
      if (const auto* record = std::get_if<Record>(&event)) found.push_back(*record);
    }
    return found;
  }

 private:
  std::vector<events::Event> events_;
};

/// Pass on each record at once, as a line of JSON that ends in a newline
IRON_API ObservationSink streaming_jsonl(std::function<void(std::string_view line)> write);

/// Start a file, and append each record with one unbuffered write, so that a kill loses none
IRON_API ObservationSink jsonl_file(const std::string& path);

/// Send each record to both
IRON_API ObservationSink tee(ObservationSink first, ObservationSink second);

}  // namespace iron::measure
