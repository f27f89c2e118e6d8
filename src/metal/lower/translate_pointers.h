#pragma once

namespace iron::metal {

class Kernel;

/// In checked code, hide that each view of a buffer has addresses of its own, for one launch
///
/// Pointers are translated where two views' may be compared or subtracted, and where one is stored
/// in device memory. The image learns whether the kernel stores pointers or follows stored ones.
void translate_pointers(Kernel& kernel);

}  // namespace iron::metal
