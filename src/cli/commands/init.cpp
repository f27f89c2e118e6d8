#include "cli/commands/init.h"

#include <utility>
#include <vector>

#include "cli/embedded.h"
#include "cli/project/manifest.h"
#include "support/errors.h"

namespace iron::cli {

void init_project(const Path& folder) {
  if (folder.empty()) throw usage_error("iron init needs the name of a folder");
  const Path root =
      std::filesystem::weakly_canonical(std::filesystem::absolute(folder) / "").parent_path();

  const std::vector<std::pair<Path, std::string>> files{
      {manifest_name, starter_manifest(root.filename())},
      {"src/exp.cpp", std::string(embedded_file("exp"))},
      {"src/rms_norm.cpp", std::string(embedded_file("rms_norm"))}};
  for (const auto& [name, text] : files) {
    if (std::filesystem::exists(std::filesystem::symlink_status(folder / name))) {
      throw usage_error("{} already exists, so nothing was written", (folder / name).string());
    }
  }
  for (const auto& [name, text] : files) write_file(folder / name, text);
  for (const auto& [name, text] : {std::pair{".gitignore", "/target/\n"},
                                   {".clangd", "CompileFlags:\n  CompilationDatabase: target\n"}}) {
    if (!std::filesystem::exists(std::filesystem::symlink_status(folder / name)))
      write_file(folder / name, text);
  }
}

}  // namespace iron::cli
