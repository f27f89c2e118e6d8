#include "cli/project/build_record.h"

#include <iron/error.h>

#include <algorithm>
#include <charconv>

#include "support/hash.h"
#include "support/mapped_file.h"
#include "support/text.h"

namespace iron::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* record_name = "iron-record";
constexpr std::uint64_t small_file_bytes = 1 << 20;
// Two writes within one tick of a file system's clock can leave the same stamp.
constexpr std::chrono::seconds coarsest_tick(2);

// In place of a digest.
constexpr const char* absent = "-";
constexpr const char* not_a_file = "/";
// In place of an output's stamp.
constexpr const char* matches_no_file = "?";

// An editor may cut a source short at any moment, which is fatal to a reader that has mapped it.
std::string digest_of(const std::string& path, const FileStamp& stamp) {
  try {
    return stamp.bytes <= small_file_bytes ? digest({read_file(path)})
                                           : digest({MappedFile(path).contents()});
  } catch (const Error&) {
    return stamp.text();  // A program may be allowed to run, and not to be read.
  }
}

// The time of change is left out, since a second name for the product alters it.
std::string output_stamp(const Path& output) {
  const std::optional<FileStamp> stamp = stamp_of(output);
  return stamp ? formatted("{} {}", stamp->bytes, stamp->modified.time_since_epoch().count()) : "";
}

std::string_view take_field(std::string_view& text) {
  const std::string_view field = text.substr(0, text.find('\0'));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

void add_fields(std::string& text, std::initializer_list<std::string_view> fields) {
  for (const std::string_view field : fields) text.append(field).push_back('\0');
}

}  // namespace

BuildRecord::BuildRecord(Path build, const Path& project_root, FileStamp::Time started)
    : build_(std::move(build)), project_folder_(project_root / ""), started_(started) {
  if (!fs::exists(build_ / record_name)) return;
  const std::string text = read_file(build_ / record_name);
  const std::string_view fields = std::string_view(text).substr(std::min(digest_size, text.size()));
  if (text.starts_with(digest({fields}))) parse(fields);
}

// After its checksum, the file has three fields for each input, an empty one, and three for each
// output.
void BuildRecord::parse(std::string_view text) {
  for (auto path = take_field(text); !path.empty(); path = take_field(text))
    inputs_.emplace_back(path, Input{std::string(take_field(text)), std::string(take_field(text))});
  while (!text.empty()) {
    Output& output = outputs_[take_field(text)];
    output.stamp = take_field(text);
    const std::string_view list = take_field(text);
    for (const char* next = list.begin(); next != list.end(); ++next)
      next = std::from_chars(next, list.end(), output.inputs.emplace_back()).ptr;
  }
}

void BuildRecord::save() const {
  if (!has_changed_) return;
  std::string text;
  std::string outputs;
  std::unordered_map<std::size_t, std::size_t> kept;  // Inputs that nothing uses are dropped.
  for (const auto& [path, output] : outputs_) {
    std::string list;
    for (const std::size_t index : output.inputs) {
      const auto [place, is_new] = kept.try_emplace(index, kept.size());
      const auto& [input_path, input] = inputs_[index];
      if (is_new) add_fields(text, {input_path, input.contents, input.stamp});
      list += std::to_string(place->second) + ' ';
    }
    add_fields(outputs, {path.native(), output.stamp, list});
  }
  text += '\0' + outputs;
  try {
    write_file(build_ / record_name, digest({text}), text);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): what is not recorded is made again.
  }
}

// A project's own small files are always read: they may be on a share that keeps no time of change.
BuildRecord::Input BuildRecord::examine(const std::string& path, const Input& known) const {
  const std::optional<FileStamp> stamp = stamp_of(path);
  if (!stamp || !stamp->is_regular) return {stamp ? not_a_file : absent, ""};
  const bool is_trusted = stamp->changed + coarsest_tick < started_ &&
                          (stamp->bytes > small_file_bytes || !path.starts_with(project_folder_));
  std::string text = is_trusted ? stamp->text() : "";
  if (is_trusted && text == known.stamp) return known;
  return {digest_of(path, *stamp), std::move(text)};
}

void BuildRecord::remove_stale() {
  std::vector<bool> differs;
  for (auto& [path, input] : inputs_) {
    Input now = examine(path, input);
    differs.push_back(now.contents != input.contents);
    has_changed_ = has_changed_ || differs.back() || now.stamp != input.stamp;
    input = std::move(now);
  }
  std::erase_if(outputs_, [&](const auto& entry) {
    return !is_recorded(entry.first) ||
           std::ranges::any_of(entry.second.inputs, [&](std::size_t i) { return differs.at(i); });
  });
  for (const Path& output : unrecorded()) fs::remove(output);
}

bool BuildRecord::is_recorded(const Path& output) const {
  const auto found = outputs_.find(output);
  return found != outputs_.end() && found->second.stamp == output_stamp(output);
}

std::vector<Path> BuildRecord::unrecorded() const {
  std::vector<Path> outputs = existing_outputs(build_);
  std::erase_if(outputs, [&](const Path& output) { return is_recorded(output); });
  return outputs;
}

// Returns false if the file changed during the build, when a tool may have read either version.
bool BuildRecord::enter_input(const std::string& path) {
  const auto [place, is_new] = indices_.try_emplace(path, inputs_.size());
  if (is_new) inputs_.emplace_back(path, Input{});
  Input& input = inputs_[place->second].second;
  const auto [verdict, is_first] = is_steady_.try_emplace(place->second);
  if (is_first) {
    Input now = examine(path, input);
    const std::optional<FileStamp> stamp = stamp_of(path);
    verdict->second = is_new ? !stamp || !stamp->is_regular || stamp->changed <= started_
                             : now.contents == input.contents;
    if (is_new) input = std::move(now);
  }
  return verdict->second;
}

void BuildRecord::add(const Path& output, const Inputs& inputs) {
  for (std::size_t i = indices_.size(); i < inputs_.size(); ++i) indices_[inputs_[i].first] = i;
  Output made{output_stamp(output), {}};
  for (const auto& [path, was_read] : inputs) {
    const bool is_steady = enter_input(path);
    const std::size_t index = made.inputs.emplace_back(indices_.at(path));
    if (!is_steady || (was_read && inputs_[index].second.contents == absent))
      made.stamp = matches_no_file;
  }
  outputs_[output] = std::move(made);
  has_changed_ = true;
}

}  // namespace iron::cli
