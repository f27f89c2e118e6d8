#include "runtime/sim/reporter.h"

#include "support/errors.h"

namespace iron::device::sim {
namespace {

using enum FindingKind;
using ParameterKind = abi::MetalParameter::Kind;

struct UnspecifiedWords {
  FindingKind kind;
  const char* deed;
};

constexpr std::array<UnspecifiedWords, host::unspecified_reasons> unspecified_words{{
    {undefined_result, "clamps between a minimum and a smaller maximum"},
    {undefined_result, "names a bit field that ends past its integer"},
    {undefined_result, "gives mul24 or mad24 a factor of more than 24 bits"},
    {fast_math,
     "takes tanh of more than 44, which fast maths makes NaN: clamp it, or call precise::tanh"},
    {fast_math,
     "takes a hyperbolic function where its formula under fast maths overflows or cancels: call the precise:: one"},
    {fast_math,
     "takes a power of a negative number, or 0 to the 0, which fast maths leaves undefined: call precise::pow"},
    {fast_math, "takes atan2(0, 0), which fast maths leaves undefined: call precise::atan2"},
    {nan_test,
     "tests a NaN, and fast maths may assume that there are none: test its bits, or build with safe maths"},
    {undefined_result, "divides an integer by zero"},
    {undefined_result, "divides the lowest integer by -1"},
    {undefined_result, "converts a float to an integer type that cannot hold it"},
    {undefined_result, "reaches the end of this function, which has no return there"},
}};

std::string texel_name(const host::Triple& texel, bool has_slices) {
  return formatted("texel ({}, {}{})", texel[0], texel[1],
                   has_slices ? formatted(", {}", texel[2]) : "");
}

const char* verb(unsigned uses, bool past = false) {
  if (uses == 0) return "accesses a component";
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
  const host::Region& described = launch_->region(region);
  if (described.kind == host::Region::Kind::parameter && described.name.empty())
    return formatted("(parameter {})", region);
  if (described.kind != host::Region::Kind::variable) return described.name;
  return lines_.name_declared_at(launch_->image().sites[described.site].front(), described.name);
}

bool Reporter::is_array(std::size_t region) const {
  const abi::MetalParameter* parameter = launch_->parameter(region);
  if (parameter == nullptr)
    return region >= host::first_lasting_region || !launch_->region(region).extents.empty();
  return !parameter->is_reference || parameter->type.find('[') != std::string::npos;
}

std::string Reporter::length(std::size_t region, std::uint64_t bytes) const {
  const host::Region& described = launch_->region(region);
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
  const host::Region& region = launch_->region(extent.region);
  const abi::MetalParameter* parameter = launch_->parameter(extent.region);
  const std::string name = region_name(extent.region);
  if (parameter != nullptr && parameter->kind == ParameterKind::texture) {
    const Binding& texture = launch_->argument(extent.region);
    const auto texel = static_cast<std::uint64_t>(extent.offset) /
                       std::max<std::uint64_t>(1, texture.channels * size_of(texture.texel));
    const Dim3 size(std::max(1U, texture.width), std::max(1U, texture.height));
    return formatted("{} of {}", texel_name(unflatten(texel, size), texture.slices > 1), name);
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
    const bool is_wide = extent.bytes > launch_->region(extent.region).element_bytes;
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

void Reporter::texel_outside(const Event& event, std::size_t region, const host::Triple& texel) {
  faults_.add(
      FindingKind::out_of_bounds, static_cast<std::uint32_t>(region), event.site, 0,
      [&](Fault& fault) {
        const Binding* texture =
            launch_->parameter(region) != nullptr ? &launch_->argument(region) : nullptr;
        const bool has_slices = texel[2] > 0 || (texture != nullptr && texture->slices > 1);
        std::string size =
            texture != nullptr ? formatted("{} x {}", texture->width, texture->height) : "smaller";
        if (has_slices && texture != nullptr) size += formatted(" x {}", texture->slices);
        fault.remark.message = formatted("{} accesses {} of {}, which is {}", who(event),
                                         texel_name(texel, has_slices), region_name(region), size);
      });
}

void Reporter::index_outside(const Event& event, std::int64_t index, std::uint64_t length) {
  faults_.add(member_overrun, 0, event.site, 0, [&](Fault& fault) {
    fault.remark.message = formatted("{} uses the index {} in a row, member or vector of {}",
                                     who(event), index, counted(length, "element"));
  });
}

void Reporter::unspecified_result(const Event& event, host::Unspecified reason,
                                  std::optional<Consequence> consequence) {
  const UnspecifiedWords& words = unspecified_words.at(static_cast<std::size_t>(reason));
  faults_.add(words.kind, static_cast<std::uint32_t>(reason), event.site, 0, [&](Fault& fault) {
    fault.remark.message = formatted("{} {}", who(event), words.deed);
    add_consequence(fault, consequence);
  });
}

void Reporter::misaligned(const Event& event, const Extent& extent, unsigned alignment) {
  faults_.add(FindingKind::misaligned, subject_of(extent), event.site, 0, [&](Fault& fault) {
    fault.remark.message =
        formatted("{} {} at {} (byte {}) through a type that must be aligned to {} bytes",
                  who(event), verb(event.uses), element(extent), extent.offset, alignment);
  });
}

void Reporter::race(FindingKind kind, const Event& later, const Event& earlier,
                    const Extent& extent, Space space) {
  const char* incoherence =
      space == Space::texture
          ? "and fences order the two, but the texture lacks memory_coherence_device"
          : "and fences order the two, but the buffer is not declared coherent(device)";
  faults_.add(kind, subject_of(extent), later.site, earlier.site, [&](Fault& fault) {
    fault.remark.message = formatted("{} {} {}, which races with {}", who(later), verb(later.uses),
                                     element(extent), who(earlier));
    fault.other = {
        earlier.site,
        formatted("{} {} it here, {}", who(earlier), verb(earlier.uses, true),
                  kind == missing_coherent ? incoherence : missing_order(later, earlier, space))};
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
  const bool has_ended = launch_->image().variables[variable].has_ended;
  faults_.add(has_ended ? dangling_pointer : uninitialized_read,
              static_cast<std::uint32_t>(host::max_regions) + 1 + variable, event.site, 0,
              [&](Fault& fault) {
                const std::string& name = launch_->image().variables[variable].name;
                const std::uint32_t site = launch_->image().variables[variable].site;
                const std::string declared =
                    lines_.name_declared_at(launch_->image().sites[site].front(), name);
                fault.remark.message = formatted(
                    "in {}, a value that was read from {} {} {}", who(event), declared,
                    has_ended ? "after its scope had ended" : "before it was assigned", what);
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
  faults_.add(elsewhere ? barrier_divergence : returned_before_barrier, 0, event.site, 0,
              [&](Fault& fault) {
                const std::string absent = launch_->name_of(event.group, absent_thread);
                fault.remark.message =
                    formatted("{} waits at this {}_barrier, and {} {}", who(event),
                              is_simd ? "simdgroup" : "threadgroup", absent,
                              elsewhere ? "does not reach it" : "has finished without reaching it");
                if (elsewhere == event.site) {
                  fault.remark.message += " in the same turn of the loop";
                } else if (elsewhere && *elsewhere != 0) {
                  fault.notes.push_back({*elsewhere, formatted("{} waits here", absent)});
                }
              });
}

}  // namespace iron::device::sim
