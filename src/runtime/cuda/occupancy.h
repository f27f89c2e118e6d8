#pragma once

#include <iron/resources.h>

namespace iron::device::cuda {

/// Work out the resident groups and the occupancy from the rest, if this architecture is known
void find_occupancy(Resources& resources, int capability);

}  // namespace iron::device::cuda
