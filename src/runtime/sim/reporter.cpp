#include "runtime/sim/reporter.h"

#include "support/errors.h"

namespace iron::device::sim {
namespace {

using enum FindingKind;
using ParameterKind = abi::MetalParameter::Kind;

const char* verb(unsigned uses, bool past = false) {
  if ((uses & plain_write) != 0) return past ? "wrote" : "writes";
  if ((uses & plain_read) != 0) return past ? "read" : "reads";
  if ((uses & atomic_write) != 0) return past ? "atomically wrote" : "atomically writes";
  return past ? "atomically read" : "atomically reads";
}

std::uint32_t subject_of(const Extent& extent) { return static_cast<std::uint32_t>(extent.region); }

std::string missing_order(const Event& later, const Event& earlier, Space space) {
  if (later.group != earlier.group) return "and no barrier can order two groups";
  constexpr std::array<const char*, shared_spaces> flags{"mem_device", "mem_threadgroup",
                                                         "mem_texture"};
  const bool same_simd = later.thread / simd_size == earlier.thread / simd_size;
  return formatted("with no {} for {} in between",
                   same_simd ? "simdgroup_barrier or threadgroup_barrier" : "threadgroup_barrier",
                   flags.at(index_of(space)));
}

void add_consequence(Fault& fault, const std::optional<Consequence>& consequence) {
  if (consequence)
    fault.notes.push_back(
        {consequence->site, formatted("the undefined value {}", consequence->what)});
}

}  // namespace

std::string Reporter::region_name(std::size_t region) {
  const host::Region& described = launch_->image().regions[region];
  if (described.kind == host::Region::Kind::parameter && described.name.empty())
    return formatted("(parameter {})", region);
  if (described.kind != host::Region::Kind::variable) return described.name;
  return lines_.name_declared_at(launch_->image().sites[described.site].front(), described.name);
}

bool Reporter::is_array(std::size_t region) const {
  const auto& parameters = launch_->image().reflection.parameters;
  if (region >= parameters.size()) return !launch_->image().regions[region].extents.empty();
  return !parameters[region].is_reference || parameters[region].type.find('[') != std::string::npos;
}

std::string Reporter::length(std::size_t region, std::uint64_t bytes) const {
  const host::Region& described = launch_->image().regions[region];
  if (!is_array(region) || described.element_bytes == 1) return counted(bytes, "byte");
  std::vector<std::string> extents;
  for (const std::uint64_t extent : described.extents) extents.push_back(std::to_string(extent));
  return formatted("{} ({})",
                   extents.size() > 1 ? join(extents, " x ") + " elements"
                                      : counted(bytes / described.element_bytes, "element"),
                   counted(bytes, "byte"));
}

// Returns "x[7]", "tile[2][16]", "image(3, 4)" or "byte 12 of args".
std::string Reporter::element(const Extent& extent) {
  const host::Region& region = launch_->image().regions[extent.region];
  const bool is_parameter = region.kind == host::Region::Kind::parameter;
  const abi::MetalParameter* parameter =
      is_parameter ? &launch_->image().reflection.parameters[extent.region] : nullptr;
  const std::string name = region_name(extent.region);
  if (is_parameter && parameter->kind == ParameterKind::texture) {
    const Binding& texture = launch_->argument(extent.region);
    const auto texel = static_cast<std::uint64_t>(extent.offset) /
                       std::max<std::uint64_t>(1, texture.channels * size_of(texture.texel));
    const std::uint64_t width = std::max(1U, texture.width);
    return formatted("texel ({}, {}) of {}", texel % width, texel / width, name);
  }
  if (!is_array(extent.region))
    return extent.offset == 0 ? name : formatted("byte {} of {}", extent.offset, name);

  const auto stride = static_cast<std::int64_t>(region.element_bytes);
  std::int64_t index = (extent.offset / stride) - (extent.offset % stride < 0 ? 1 : 0);
  std::string inner;
  for (std::size_t axis = region.extents.size(); axis > 1 && extent.offset >= 0; --axis) {
    const auto length =
        std::max<std::int64_t>(1, static_cast<std::int64_t>(region.extents[axis - 1]));
    inner.insert(0, formatted("[{}]", index % length));
    index /= length;
  }
  return formatted("{}[{}]{}", name, index, inner);
}

void Reporter::wild_access(const Event& event, std::uint64_t pointer) {
  faults_.add(FindingKind::out_of_bounds, host::max_regions, event.site, 0, [&](Fault& fault) {
    const bool is_null = pointer >> host::region_shift == 0 && pointer < (std::uint64_t{1} << 20);
    fault.remark.message = formatted(
        "{} {} through {}", who(event), verb(event.uses),
        is_null ? "a null pointer" : "a pointer that is nowhere near any buffer or variable");
  });
}

void Reporter::out_of_bounds(const Event& event, const Extent& extent, std::uint64_t region_bytes) {
  faults_.add(FindingKind::out_of_bounds, subject_of(extent), event.site, 0, [&](Fault& fault) {
    const bool is_wide = extent.bytes > launch_->image().regions[extent.region].element_bytes;
    fault.remark.message =
        formatted("{} {} {}{}, and {} has {}", who(event), verb(event.uses),
                  is_wide ? formatted("{} bytes from ", extent.bytes) : "", element(extent),
                  region_name(extent.region), length(extent.region, region_bytes));
  });
}

void Reporter::wrapped_index(const Event& event, const Extent& extent, std::uint32_t product_site) {
  faults_.add(
      FindingKind::index_overflow, subject_of(extent), event.site, product_site, [&](Fault& fault) {
        fault.remark.message = formatted("{} {} {}, by an index that has wrapped round", who(event),
                                         verb(event.uses), element(extent));
        fault.notes.push_back(
            {product_site, "this product does not fit in 32 bits: make a factor 64 bits wide"});
      });
}

void Reporter::write_to_table(const Event& event, const Extent& extent) {
  faults_.add(FindingKind::out_of_bounds, subject_of(extent), event.site, 0, [&](Fault& fault) {
    fault.remark.message =
        formatted("{} writes {}, which is a constant", who(event), element(extent));
  });
}

void Reporter::texel_outside(const Event& event, std::size_t region, std::uint32_t x,
                             std::uint32_t y) {
  faults_.add(FindingKind::out_of_bounds, static_cast<std::uint32_t>(region), event.site, 0,
              [&](Fault& fault) {
                const Binding& texture = launch_->argument(region);
                fault.remark.message =
                    formatted("{} accesses texel ({}, {}) of {}, which is {} x {}", who(event), x,
                              y, region_name(region), texture.width, texture.height);
              });
}

void Reporter::misaligned(const Event& event, const Extent& extent, unsigned alignment) {
  faults_.add(FindingKind::misaligned, subject_of(extent), event.site, 0, [&](Fault& fault) {
    fault.remark.message =
        formatted("{} {} at {} (byte {}) through a type that must be aligned to {} bytes",
                  who(event), verb(event.uses), element(extent), extent.offset, alignment);
  });
}

void Reporter::race(const Event& later, const Event& earlier, const Extent& extent, Space space) {
  faults_.add(data_race, subject_of(extent), later.site, earlier.site, [&](Fault& fault) {
    fault.remark.message = formatted("{} {} {}, which races with {}", who(later), verb(later.uses),
                                     element(extent), who(earlier));
    fault.other = {earlier.site,
                   formatted("{} {} it here, {}", who(earlier), verb(earlier.uses, true),
                             missing_order(later, earlier, space))};
  });
}

void Reporter::race_with_atomic_read(const Event& write, const Extent& extent) {
  faults_.add(data_race, subject_of(extent), write.site, 0, [&](Fault& fault) {
    fault.remark.message = formatted("{} writes {}, which an earlier group has read atomically",
                                     who(write), element(extent));
  });
}

void Reporter::unwritten_read(const Event& event, const Extent& extent,
                              std::optional<Consequence> consequence) {
  faults_.add(uninitialized_read, subject_of(extent), event.site, 0, [&](Fault& fault) {
    fault.remark.message =
        formatted("{} reads {}, which nothing has written", who(event), element(extent));
    add_consequence(fault, consequence);
  });
}

void Reporter::unassigned_variable(const Event& event, std::uint32_t variable, const char* what) {
  faults_.add(uninitialized_read, static_cast<std::uint32_t>(host::max_regions) + 1 + variable,
              event.site, 0, [&](Fault& fault) {
                const auto& [name, site] = launch_->image().variables[variable];
                const std::string declared =
                    lines_.name_declared_at(launch_->image().sites[site].front(), name);
                fault.remark.message =
                    formatted("in {}, a value that was read from {} before it was assigned {}",
                              who(event), declared, what);
                fault.notes.push_back({site, formatted("{} is declared here", declared)});
              });
}

void Reporter::inactive_source(const Event& event, std::uint32_t lane,
                               std::optional<Consequence> consequence) {
  faults_.add(inactive_lane, 0, event.site, 0, [&](Fault& fault) {
    fault.remark.message = formatted("{} (lane {}) takes a value from lane {}, which {}",
                                     who(event), event.thread % simd_size, lane,
                                     lane < simd_size ? "is not active" : "does not exist");
    add_consequence(fault, consequence);
  });
}

void Reporter::incomplete_simd_group(const Event& event, std::uint32_t active_lanes) {
  faults_.add(inactive_lane, 1, event.site, 0, [&](Fault& fault) {
    fault.remark.message = formatted(
        "{} uses a simdgroup_matrix with only {} of the {} lanes active: lane {} is not",
        who(event), std::popcount(active_lanes), simd_size, std::countr_one(active_lanes));
  });
}

void Reporter::divergent_barrier(const Event& event, bool is_simd, std::uint32_t absent_thread,
                                 std::optional<std::uint32_t> elsewhere) {
  faults_.add(barrier_divergence, 0, event.site, 0, [&](Fault& fault) {
    const std::string absent = launch_->name_of(event.group, absent_thread);
    fault.remark.message = formatted(
        "{} waits at this {}_barrier, and {} {}", who(event), is_simd ? "simdgroup" : "threadgroup",
        absent, elsewhere ? "does not reach it" : "has finished without reaching it");
    if (elsewhere == event.site) {
      fault.remark.message += " in the same turn of the loop";
    } else if (elsewhere && *elsewhere != 0) {
      fault.notes.push_back({*elsewhere, formatted("{} waits here", absent)});
    }
  });
}

}  // namespace iron::device::sim
