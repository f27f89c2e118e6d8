#pragma once

#include <vector>

#include "ir/function.h"

namespace iron::dsl {

/// What a value is computed from, besides scalars and constants
struct Provenance {
  bool data = false;      ///< Memory, a variable or other threads, which the host cannot know
  bool position = false;  ///< The thread's place, a loop's counter or a variable
};

/// Return the provenance of each value of a traced function. It does not look behind a load.
std::vector<Provenance> find_provenance(const ir::Function& function);

}  // namespace iron::dsl
