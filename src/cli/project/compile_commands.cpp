#include "cli/project/compile_commands.h"

#include <nlohmann/json.hpp>

namespace iron::cli {

std::string compile_commands(const Manifest& manifest, const std::vector<Path>& sources,
                             const Path& build) {
  using Json = nlohmann::json;
  const std::vector<std::string> for_c = compile_command(manifest, Language::c, build);
  const std::vector<std::string> for_cxx = compile_command(manifest, Language::cxx, build);
  Json entries = Json::array();
  for (const Path& source : sources) {
    std::vector<std::string> words = language_of(source) == Language::c ? for_c : for_cxx;
    words.insert(words.end(), {"-c", source});
    entries.push_back(
        {{"directory", manifest.root.string()}, {"file", source.string()}, {"arguments", words}});
  }
  return entries.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace iron::cli
