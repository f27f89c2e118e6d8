#pragma once

#include "support/files.h"

namespace iron::cli {

// Ninja trusts whatever is newer than its inputs, and so would link an object that was cut short.
// A seal says how a build left its folder. A build that was killed leaves none, and Ninja's log
// then says what to do again.

/// Remove the seal, and return false if the folder is not as it was sealed
bool break_seal(const Path& build, const Path& product);

void seal(const Path& build, const Path& product);

}  // namespace iron::cli
