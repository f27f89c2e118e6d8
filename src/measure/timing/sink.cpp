#include <iron/measure/sink.h>

#include <memory>

#include "measure/records/records.h"
#include "support/output_file.h"
#include "support/user_files.h"

namespace iron::measure {

ObservationSink streaming_jsonl(std::function<void(std::string_view)> write) {
  return [write = std::move(write)](const events::Event& event) {
    write(events::to_line(events::to_record(event)) + '\n');
  };
}

ObservationSink jsonl_file(const std::string& path) {
  const auto file = std::make_shared<Descriptor>(save_output(path, FileKind::run, ""));
  return streaming_jsonl([file, path](std::string_view line) { append_to(*file, path, line); });
}

ObservationSink tee(ObservationSink first, ObservationSink second) {
  return [first = std::move(first), second = std::move(second)](const events::Event& event) {
    if (first) first(event);
    if (second) second(event);
  };
}

}  // namespace iron::measure
