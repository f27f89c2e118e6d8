// A command replaces only a file of the kind that it writes. A kind is told by a file's contents,
// since a slip that gives the wrong name often gives the right extension.
#pragma once

#include <cstdint>

#include "support/files.h"

namespace iron {

enum class FileKind : std::uint8_t { run, page, plot, plot_data, junit, sarif, array, artifact };

/// Throw an `Error` if writing this kind of file there would replace another kind
///
/// An empty file, a pipe and a device take any kind.
void check_replaceable(const Path& path, FileKind kind);

/// Check again, as the file may have come since the command started, and then do as `save_file`
/// does
Descriptor save_output(const Path& path, FileKind kind, std::string_view contents,
                       std::string_view rest = {});

}  // namespace iron
