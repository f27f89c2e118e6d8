// Doing one command, on the calling thread.
#pragma once

#include <iron/error.h>

#include "metal_host/core/commands.h"

namespace iron::metal_host {

using device::sim::Footprint;

/// Return why it did not end, if it did not. On `sim`, the footprint gets all that it touches.
std::optional<Error> execute(const Dispatch& dispatch, Footprint& footprint);

void execute(const Blit& blit, Footprint& footprint);

/// Call `visit` with the offsets of each row of a box, from the first of one set and of the other
template <class Visit>
void for_each_row(Dim3 size, const Rows& first, const Rows& second, const Visit& visit) {
  for (std::size_t image = 0; image < size.z; ++image) {
    for (std::size_t row = 0; row < size.y; ++row)
      visit((image * first.image_bytes) + (row * first.row_bytes),
            (image * second.image_bytes) + (row * second.row_bytes));
  }
}

}  // namespace iron::metal_host
