#include "support/output_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>

#include "support/draft.h"
#include "support/errors.h"
#include "support/user_files.h"
#include "support/utf8.h"

namespace iron {
namespace {

using enum FileKind;

// How Iron starts a kind of file, without white space, which a formatter may have changed.
struct Signature {
  FileKind kind;
  std::string_view start;
  std::string_view later = {};
  std::string_view extension = {};  // Where the contents say too little.
};

constexpr std::array signatures{
    Signature{run, R"({"type":"start",)", R"("runner_version":)"},
    Signature{run, R"({"type":"protocol",)", R"("settings":)"},  // Of `run_contest` alone
    Signature{run, R"({"version":1,"start":)"},
    Signature{page, "<!doctypehtml>", "<title>Ironreport:"},
    Signature{plot, "<svg", R"(class="plot"data-kind=)"},
    Signature{plot_data, R"({"schema_version":)", R"("run_id":)"},
    Signature{junit, "<?xml", R"(<testsuitesname="iron")"},
    Signature{sarif, R"({"version":"2.1.0",)", R"("name":"Iron")"},
    Signature{array, "\x93NUMPY"},
    Signature{artifact, "//", ",generatedbyIron"},
    Signature{artifact, "//", "GeneratedbyNVIDIANVVMCompiler", ".ptx"},
    Signature{artifact, "MTLB"},
    Signature{artifact, "kernel", "", ".ir"},
    Signature{artifact, R"({"version":1,"entry":)"}};

std::string_view describe(FileKind kind) {
  switch (kind) {
    case run: return "a saved run";
    case page: return "a report";
    case plot: return "a plot";
    case plot_data: return "a report's JSON";
    case junit: return "Iron's JUnit XML";
    case sarif: return "Iron's SARIF";
    case array: return "a .npy array";
    case artifact: break;
  }
  return "an output of `iron build`";
}

std::optional<FileKind> kind_of(const Path& path) {
  std::string head(1024, '\0');
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const ssize_t count = file.is_open() ? ::read(file.number(), head.data(), head.size()) : -1;
  if (count < 0) throw file_error("see what is in", path);
  head.resize(static_cast<std::size_t>(count));
  head = std::string(without_bom(head));
  std::erase_if(head, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  for (const auto& [kind, start, later, extension] : signatures) {
    if (head.starts_with(start) && head.find(later) != std::string::npos &&
        path.native().ends_with(extension))
      return kind;
  }
  return std::nullopt;
}

}  // namespace

void check_replaceable(const Path& path, FileKind kind) {
  std::error_code absent;
  if (descriptor_named(path) || !is_regular_file(path, absent) || file_size(path, absent) == 0)
    return;
  const std::optional<FileKind> present = kind_of(path);
  if (present == kind) return;
  throw usage_error("{} is {}, and {} would replace it: name another file, or remove it first",
                    path.string(), present ? describe(*present) : "another kind of file",
                    describe(kind));
}

Descriptor save_output(const Path& path, FileKind kind, std::string_view contents,
                       std::string_view rest) {
  check_replaceable(path, kind);
  return save_file(path, contents, rest);
}

}  // namespace iron
