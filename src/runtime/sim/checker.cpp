#include "runtime/sim/checker.h"

#include <algorithm>
#include <cstring>

namespace iron::device::sim {
namespace {

using host::AccessKind;
using host::Origin;
using ParameterKind = abi::MetalParameter::Kind;

constexpr const char* stored_in_device_memory = "is stored in device memory here";

constexpr bool reads(AccessKind kind) {
  return kind != AccessKind::store && kind != AccessKind::atomic_store;
}
constexpr bool writes(AccessKind kind) {
  return kind != AccessKind::load && kind != AccessKind::atomic_load;
}
constexpr bool is_atomic(AccessKind kind) {
  return kind != AccessKind::load && kind != AccessKind::store;
}

constexpr Use use_of(AccessKind kind) {
  if (is_atomic(kind)) return writes(kind) ? atomic_write : atomic_read;
  return writes(kind) ? plain_write : plain_read;
}

// Returns the first byte that is not 0, or 0.
std::uint8_t first_set(const std::uint8_t* bytes, std::uint64_t count) {
  if (std::uint32_t word = 0; count == sizeof word) {
    std::memcpy(&word, bytes, sizeof word);
    if (word == 0) return 0;
  }
  const std::uint8_t* found =
      std::find_if(bytes, bytes + count, [](std::uint8_t byte) { return byte != 0; });
  return found != bytes + count ? *found : 0;
}

}  // namespace

Checker::Checker(Launch& launch, unsigned worker, std::byte* threadgroup_memory)
    : launch_(&launch),
      worker_(worker),
      frame_bytes_(launch.image().frame_bytes),
      reporter_(launch),
      races_(launch, reporter_, threadgroup_memory),
      undefined_(launch.image(), reporter_),
      threadgroup_memory_(threadgroup_memory),
      first_threadgroup_origins_(launch.threadgroup_bytes(), UndefinedValues::unwritten),
      zeros_((launch.image().largest_access / sizeof(Word)) + 1),
      sink_(zeros_.size()),
      origin_sink_(launch.image().largest_access) {
  for (const host::Region& described : launch.image().regions) {
    const Region& region = regions_.emplace_back(region_for(regions_.size()));
    if (region.space != Space::threadgroup || described.padding.empty()) continue;
    for (std::uint64_t element = 0; element + described.element_bytes <= region.bytes;
         element += described.element_bytes) {
      for (const std::uint32_t byte : described.padding)
        first_threadgroup_origins_[region.place + element + byte] = 0;
    }
  }
  for (const Resident& resident : launch.residents()) {
    const std::size_t number = host::region_of(resident.address);
    regions_.resize(std::max(regions_.size(), number + 1));
    attach(regions_[number], number, static_cast<std::byte*>(resident.view.data()),
           resident.view.size_bytes());
  }
}

Checker::Region Checker::region_for(std::size_t number) const {
  const Image& image = launch_->image();
  const host::Region& described = image.regions[number];
  Region region{
      .start = host::region_start(number), .bytes = described.bytes, .place = described.place};
  switch (described.kind) {
    case host::Region::Kind::threadgroup: region.space = Space::threadgroup; return region;
    case host::Region::Kind::variable: region.space = Space::variable; return region;
    case host::Region::Kind::table:
      region.space = Space::table;
      region.is_settled = true;
      region.data = image.tables[described.place];
      return region;
    case host::Region::Kind::parameter: break;
  }
  const abi::MetalParameter& parameter = image.reflection.parameters[number];
  const Binding& argument = launch_->argument(number);
  if (parameter.kind == ParameterKind::threadgroup) {
    region.space = Space::threadgroup;
    region.bytes = argument.bytes;
    region.place = launch_->threadgroup_offset(number);
  } else {
    region.space = parameter.kind == ParameterKind::texture ? Space::texture : Space::device;
    region.is_const = parameter.is_const;
    attach(region, number, argument.data, argument.bytes);
  }
  return region;
}

void Checker::attach(Region& region, std::size_t number, std::byte* data,
                     std::uint64_t bytes) const {
  region.start = host::region_start(number, data);
  region.storage = launch_->storage_of(number);
  if (region.storage == nullptr) return;
  region.bytes = bytes;
  region.data = data;
  region.is_settled = !region.storage->is_tracked() &&
                      region.storage->unwritten_at(data) == nullptr &&
                      launch_->options().footprint == nullptr;
}

void Checker::begin_group(std::uint64_t rank, std::uint64_t group, std::uint32_t threads) {
  group_ = group;
  waited_.reset();
  reporter_.faults().begin_group(rank);
  races_.begin_group(group, threads);
  undefined_.begin_group();
  threadgroup_origins_ = first_threadgroup_origins_;
}

// Groups take turns at device atomics, so that their results are the same on every run.
void Checker::await_turn() {
  const auto start = std::chrono::steady_clock::now();
  launch_->await_turn(worker_);
  waited_ = std::chrono::steady_clock::now() - start;
}

// Returns a copy of a read's origins or unwritten flags, with an origin for each unwritten byte.
Origin* Checker::with_new_origins(const Event& event, const Extent& extent,
                                  const std::uint8_t* bytes, bool are_origins) {
  new_origins_.assign(bytes, bytes + extent.bytes);
  std::optional<Origin> made;
  for (std::size_t i = 0; i < new_origins_.size(); ++i) {
    if (are_origins ? bytes[i] != UndefinedValues::unwritten : bytes[i] == 0) continue;
    if (!made)
      made = undefined_.from_memory(
          event, {extent.region, extent.offset + static_cast<std::int64_t>(i), 1});
    new_origins_[i] = *made;
  }
  return new_origins_.data();
}

template <AccessKind Kind>
Origin* Checker::in_threadgroup(const Event& event, const Extent& extent, std::uint64_t place) {
  races_.check_threadgroup(event, extent, place, threadgroup_memory_ + place);
  Origin* origins = &threadgroup_origins_[place];
  if (!reads(Kind) || first_set(origins, extent.bytes) == 0) return origins;
  Origin* fresh = with_new_origins(event, extent, origins, true);
  if (!writes(Kind)) return fresh;
  std::copy_n(fresh, extent.bytes, origins);
  return origins;
}

template <AccessKind Kind>
Origin* Checker::in_device(const Event& event, const Extent& extent, const Region& region,
                           const std::byte* data) {
  Storage& storage = *region.storage;
  if (is_atomic(Kind) && !waited_) await_turn();
  if (writes(Kind) || storage.is_tracked())
    races_.check_device(event, extent, region.space, storage, data);
  if (writes(Kind)) storage.back_up(data, extent.bytes);
  if (launch_->options().footprint != nullptr)
    footprint_.add(std::bit_cast<std::uintptr_t>(data), extent.bytes, use_of(Kind), event.site);
  std::uint8_t* unwritten = storage.unwritten_at(data);
  if (unwritten == nullptr || first_set(unwritten, extent.bytes) == 0) return nullptr;
  if (!writes(Kind) && !region.is_const) return with_new_origins(event, extent, unwritten, false);
  if (reads(Kind)) reporter_.unwritten_read(event, extent, std::nullopt);
  if (writes(Kind)) std::fill_n(unwritten, extent.bytes, 0);
  return nullptr;
}

template <AccessKind Kind>
[[gnu::always_inline]] inline host::Place Checker::resolve(const host::Thread& thread,
                                                           std::uint64_t pointer,
                                                           std::uint64_t bytes, host::Access access,
                                                           host::Origins of_pointer) {
  const Event event = this->event(thread.index, access.site, use_of(Kind));
  if (of_pointer != 0) undefined_.report(of_pointer, event, "decides this address");
  const std::size_t number = host::region_of(pointer);
  if (!is_region(number)) {
    if (of_pointer == 0) reporter_.wild_access(event, pointer);
    return {};
  }
  const Region& region = regions_[number];
  const std::uint64_t offset = pointer - region.start;
  const Extent extent{number, static_cast<std::int64_t>(offset), bytes};
  if (access.wrapped_product != 0 && of_pointer == 0)
    reporter_.wrapped_index(event, extent, access.wrapped_product);
  if (!region.holds(offset, bytes)) {
    if (of_pointer == 0) reporter_.out_of_bounds(event, extent, region.bytes);
    return {};
  }
  if ((pointer & (access.alignment - 1U)) != 0) {
    reporter_.misaligned(event, extent, access.alignment);
    if (is_atomic(Kind)) return {};  // The host might trap.
  }
  if (region.space == Space::variable) return in_frame(thread, region.place + offset);
  host::Place place{};
  if (region.space == Space::threadgroup) {
    place = {threadgroup_memory_ + region.place + offset,
             in_threadgroup<Kind>(event, extent, region.place + offset)};
  } else if (region.space != Space::table) {
    place = {region.data + offset, in_device<Kind>(event, extent, region, region.data + offset)};
  } else if (writes(Kind)) {
    reporter_.write_to_table(event, extent);
  } else {
    place.data = region.data + offset;
  }
  if (is_atomic(Kind)) races_.atomic(thread.index, place.data, reads(Kind), writes(Kind));
  return place;
}

template <AccessKind Kind>
host::Place Checker::access_with_care(const host::Thread& thread, std::uint64_t pointer,
                                      host::Access access, host::Origins of_pointer,
                                      host::Origins stored) {
  host::Place place = resolve<Kind>(thread, pointer, access.bytes, access, of_pointer);
  if (place.origins != nullptr) return place;
  if (!writes(Kind)) {
    auto* zeros = reinterpret_cast<std::byte*>(zeros_.data());
    return {place.data != nullptr ? place.data : zeros, reinterpret_cast<Origin*>(zeros)};
  }
  if (stored != 0 && place.data != nullptr)
    undefined_.report(stored, event(thread.index, access.site), stored_in_device_memory);
  if (reads(Kind)) {
    sink_.front() = {};
    std::fill_n(origin_sink_.begin(), access.bytes, 0);
  }
  return {place.data != nullptr ? place.data : reinterpret_cast<std::byte*>(sink_.data()),
          origin_sink_.data()};
}

template host::Place Checker::access_with_care<AccessKind::load>(const host::Thread&, std::uint64_t,
                                                                 host::Access, host::Origins,
                                                                 host::Origins);
template host::Place Checker::access_with_care<AccessKind::store>(const host::Thread&,
                                                                  std::uint64_t, host::Access,
                                                                  host::Origins, host::Origins);
template host::Place Checker::access_with_care<AccessKind::atomic_load>(const host::Thread&,
                                                                        std::uint64_t, host::Access,
                                                                        host::Origins,
                                                                        host::Origins);
template host::Place Checker::access_with_care<AccessKind::atomic_store>(
    const host::Thread&, std::uint64_t, host::Access, host::Origins, host::Origins);
template host::Place Checker::access_with_care<AccessKind::atomic_update>(
    const host::Thread&, std::uint64_t, host::Access, host::Origins, host::Origins);

void Checker::copy(const host::Thread& thread, std::uint64_t to, std::uint64_t from,
                   std::uint64_t bytes, host::Access write, host::Access read,
                   host::Origins of_operands) {
  if (bytes == 0) return;
  const host::Place source = resolve<AccessKind::load>(thread, from, bytes, read, of_operands);
  if (source.data == nullptr) return fill(thread, to, 0, bytes, write, of_operands, 0);
  const host::Place target = resolve<AccessKind::store>(thread, to, bytes, write, of_operands);
  if (target.data == nullptr) return;
  std::memmove(target.data, source.data, bytes);
  if (target.origins != nullptr) {
    source.origins != nullptr ? std::memmove(target.origins, source.origins, bytes)
                              : std::memset(target.origins, 0, bytes);
  } else if (const Origin origin =
                 source.origins != nullptr ? first_set(source.origins, bytes) : 0) {
    undefined_.report(origin, event(thread.index, write.site), stored_in_device_memory);
  }
}

void Checker::fill(const host::Thread& thread, std::uint64_t to, std::uint32_t byte,
                   std::uint64_t bytes, host::Access write, host::Origins of_operands,
                   host::Origins of_byte) {
  if (bytes == 0) return;
  const host::Place target = resolve<AccessKind::store>(thread, to, bytes, write, of_operands);
  if (target.data == nullptr) return;
  std::memset(target.data, static_cast<int>(byte), bytes);
  if (target.origins != nullptr) {
    std::memset(target.origins, static_cast<int>(of_byte), bytes);
  } else if (of_byte != 0) {
    undefined_.report(of_byte, event(thread.index, write.site), stored_in_device_memory);
  }
}

void Checker::texel_outside(const host::Thread& thread, std::uint64_t texels, std::uint32_t x,
                            std::uint32_t y, std::uint32_t slice, std::uint32_t site) {
  if (!is_region(host::region_of(texels)))
    return reporter_.wild_access(event(thread.index, site, plain_read), texels);
  reporter_.texel_outside(event(thread.index, site), host::region_of(texels), {x, y, slice});
}

void Checker::misaligned_vector(const host::Thread& thread, std::uint64_t pointer,
                                std::uint32_t alignment, std::uint32_t site) {
  const std::size_t number = host::region_of(pointer);
  if (!is_region(number) || !regions_[number].holds(pointer - regions_[number].start, 1)) return;
  reporter_.misaligned(event(thread.index, site),
                       {number, static_cast<std::int64_t>(pointer - regions_[number].start), 1},
                       alignment);
}

std::uint64_t Checker::comparable(const host::Thread& /*thread*/, std::uint64_t pointer) const {
  const std::size_t number = host::region_of(pointer);
  if (!is_region(number) || regions_[number].storage == nullptr) return pointer;
  return std::bit_cast<std::uintptr_t>(regions_[number].data) + (pointer - regions_[number].start);
}

std::uint64_t Checker::lasting(const host::Thread& /*thread*/, std::uint64_t pointer) const {
  const std::size_t number = host::region_of(pointer);
  const std::span<const std::uint64_t> addresses = launch_->addresses();
  if (number >= addresses.size() || addresses[number] == 0) return pointer;
  return addresses[number] + (pointer - regions_[number].start);
}

std::string_view Checker::string_at(std::uint64_t pointer) const {
  if (host::region_of(pointer) >= regions_.size()) return "";
  const Region& region = regions_[host::region_of(pointer)];
  const std::uint64_t offset = pointer - region.start;
  if (region.space != Space::table || offset >= region.bytes) return "";
  const std::string_view rest(reinterpret_cast<const char*>(region.data + offset),
                              region.bytes - offset);
  return rest.substr(0, rest.find('\0'));
}

}  // namespace iron::device::sim
