#include "abi/host_code.h"

#include "abi/cbor.h"

namespace iron::abi::host {

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann finds these by their arguments' namespace.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Location, file, line, column)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Region, kind, name, place, bytes, element_bytes, extents,
                                   padding, site, is_written)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Variable, name, site, has_ended)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Step, kind, site, reduction, type, range, width)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Image, is_checked, has_fences, stores_pointers, follows_pointers,
                                   runs_in_loops, sites, regions, variables, steps,
                                   threadgroup_bytes, frame_bytes, stack_bytes, largest_access)
// NOLINTEND(misc-use-internal-linkage)

std::string to_cbor(const Image& image) { return encode(image); }

Image parse_image(std::string_view cbor) { return decode<Image>(cbor, "a compiled Metal kernel"); }

}  // namespace iron::abi::host
