#include "compiler/emit/prelude.h"

#include <algorithm>

#include "compiler/emit/code_writer.h"

namespace iron::emit {
namespace {

struct Part {
  std::vector<std::string> provides;
  std::string text;
};

void add_parts(std::string_view file, std::vector<Part>& parts) {
  constexpr std::string_view marker = "// provides: ";
  // The first paragraph describes the file, and not the kernel.
  file.remove_prefix(file.find("\n\n") + 2);
  parts.emplace_back();
  for (const std::string& line : split(file, '\n')) {
    if (!line.starts_with(marker)) {
      parts.back().text += line + '\n';
      continue;
    }
    if (!parts.back().text.empty() || parts.back().provides.empty()) parts.emplace_back();
    std::ranges::move(split(line.substr(marker.size()), ' '),
                      std::back_inserter(parts.back().provides));
  }
}

}  // namespace

std::string prelude_for(std::string_view code, std::initializer_list<std::string_view> files) {
  std::vector<Part> parts;
  for (const std::string_view file : files) add_parts(prelude_file(file), parts);

  auto used = identifiers_in(code);
  std::string prelude;
  std::ranges::reverse(parts);
  for (const Part& part : parts) {
    const bool wanted =
        part.provides.empty() ||
        std::ranges::any_of(part.provides, [&](const auto& name) { return used.contains(name); });
    if (!wanted || trim(part.text).empty()) continue;
    used.merge(identifiers_in(part.text));
    prelude.insert(0, formatted("{}\n\n", trim(part.text)));
  }
  return prelude;
}

}  // namespace iron::emit
