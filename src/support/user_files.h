// Files that users give, which may be anything, and files that they keep, which must not be lost.
#pragma once

#include <optional>

#include "support/files.h"

namespace iron {

/// Do as `read_file` does, but refuse more than `most_mib` MiB, even from a pipe that never ends
std::string read_at_most(const Path& path, std::size_t most_mib);

/// Do as `read_at_most` does, but refuse what is not UTF-8, and drop a byte-order mark
std::string read_text(const Path& path, std::size_t most_mib);

/// Return the open file that a path such as /dev/stdout or /dev/fd/3 stands for
std::optional<int> descriptor_named(const Path& path);

/// Throw an `Error` now, and not after a long run, if `save_file` could not write there
void check_writable(const Path& path);

/// Do as `write_file` does, and return the file once it is on the disk, open for more
///
/// A link stays a link, and a file keeps its permissions. A pipe, a device, or a file that its
/// folder does not let be replaced is written in place. /dev/stdout is added to, even if it leads
/// to a file.
Descriptor save_file(const Path& path, std::string_view contents, std::string_view rest = {});

/// Add to a file that `save_file` returned
void append_to(const Descriptor& file, const Path& path, std::string_view text);

}  // namespace iron
