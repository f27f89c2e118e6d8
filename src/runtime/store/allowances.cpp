#include "runtime/store/allowances.h"

#include <set>

#include "support/errors.h"
#include "support/utf8.h"

namespace iron::device {
namespace {

std::string entry_of(const Path& file) {
  return entry_for({"allowances", file.lexically_normal().string()});
}

// Emitted code names its author's files in `#line` directives.
std::set<std::string> files_named_in(std::string_view text) {
  std::set<std::string> files;
  for (const std::string& line : split(text, '\n')) {
    const std::vector<std::string> parts = split(line, '"');
    if (line.starts_with("#line") && parts.size() == 3) files.insert(parts[1]);
  }
  return files;
}

}  // namespace

std::vector<std::string> lines_in(std::string_view source) {
  std::string text(without_bom(source));
  return split(replace_all(replace_all(std::move(text), "\r\n", "\n"), "\r", "\n"), '\n');
}

std::vector<std::string> lines_of(const std::string& file) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) return {};
  try {
    return lines_in(read_file(file));
  } catch (const Error&) {
    return {};
  }
}

std::vector<std::string> bundled_allowances(const BundleEntries& entries, const std::string& file) {
  if (!entries.has(entry_of(file))) return {};
  return split(entries.read(entry_of(file), file).bytes, '\n');
}

void add_allowances_to_draft(const Path& draft, const abi::MetalRequest& request,
                             const std::vector<abi::MetalInput>& inputs) {
  std::set<std::string> files = files_named_in(request.text.value_or(""));
  files.insert(request.path);
  for (const abi::MetalInput& input : inputs) files.insert(input.path);
  for (const std::string& file : files) {
    std::string kept;
    for (const std::string& line : lines_of(file)) {
      const std::size_t marker = line.find("iron:");
      if (marker != std::string::npos && line.find("allow", marker) != std::string::npos)
        kept += line;
      kept += '\n';
    }
    if (!trim(kept).empty()) update_file(draft / entry_of(file), kept);
  }
}

}  // namespace iron::device
