#pragma once

#include <iron/resources.h>

namespace iron::runtime::cuda {

/// Work out the resident groups and the occupancy from the rest, if this architecture is known
void find_occupancy(Resources& resources, int capability);

}  // namespace iron::runtime::cuda
