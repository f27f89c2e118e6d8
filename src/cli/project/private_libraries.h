// Giving the other checkout of `--against` its own shared libraries.
#pragma once

#include <optional>

#include "cli/project/manifest.h"

namespace iron::cli {

/// A program or library, and the checkout that it was built from
struct Built {
  Path file;
  Path root;
};

/// Return a library that loads the other checkout's, and all that it needs, by their paths
///
/// The loader would otherwise give it the runner's libraries wherever the names are the same. The
/// result has to be loaded with its own symbols first. There is none if the runner has no library
/// that the other checkout lacks. Throws an `Error` if the two cannot be kept apart.
std::optional<Path> with_private_libraries(const Built& other, const Built& runner);

}  // namespace iron::cli
