#include "runtime/sim/undefined.h"

#include <algorithm>

namespace iron::device::sim {
namespace {

constexpr std::size_t kinds = 4;

}  // namespace

UndefinedValues::UndefinedValues(const Image& image, Reporter& reporter)
    : reporter_(&reporter),
      origin_by_key_(kinds * std::max(image.sites.size(), image.variables.size())) {}

void UndefinedValues::begin_group() {
  for (const Source& source : sources_) origin_by_key_[source.key] = 0;
  sources_.clear();
}

// Returns 0 once the group has used every origin.
host::Origin UndefinedValues::origin_for(Kind kind, std::uint32_t number) {
  const std::size_t key = (number * kinds) + static_cast<std::size_t>(kind);
  if (origin_by_key_[key] == 0 && sources_.size() + 1 < unwritten) {
    sources_.push_back({kind, key});
    origin_by_key_[key] = static_cast<host::Origin>(sources_.size());
  }
  return origin_by_key_[key];
}

host::Origin UndefinedValues::hold(Kind kind, const Read& read) {
  const host::Origin origin = origin_for(kind, read.event.site);
  if (origin == 0) {
    report(kind, read, std::nullopt);
    return 0;
  }
  Source& source = sources_[origin - 1];
  if (source.reads.empty()) source.first_thread = read.event.thread;
  source.reads[read.event.thread] = read;
  return origin;
}

host::Origin UndefinedValues::from_variable(std::uint32_t variable) {
  return origin_for(Kind::variable, variable);
}

host::Origin UndefinedValues::from_memory(const Event& event, const Extent& extent) {
  return hold(Kind::memory, {event, extent});
}

host::Origin UndefinedValues::from_lane(const Event& event, std::uint32_t lane) {
  return hold(Kind::lane, {event, {0, lane, 0}});
}

host::Origin UndefinedValues::from_operation(const Event& event, host::Unspecified reason) {
  return hold(Kind::operation, {event, {0, static_cast<std::int64_t>(reason), 0}});
}

void UndefinedValues::report(host::Origins origins, const Event& event, const char* what) {
  const auto origin = static_cast<host::Origin>(origins >> (std::countr_zero(origins) & 56));
  const Source& source = sources_.at(origin - 1U);
  if (source.kind == Kind::variable)
    return reporter_->unassigned_variable(event, static_cast<std::uint32_t>(source.key / kinds),
                                          what);
  const Read& read =
      source.reads.at(source.reads.contains(event.thread) ? event.thread : source.first_thread);
  report(source.kind, read, Consequence{event.site, what});
}

void UndefinedValues::report(Kind kind, const Read& read, std::optional<Consequence> consequence) {
  if (kind == Kind::memory) return reporter_->unwritten_read(read.event, read.extent, consequence);
  if (kind == Kind::operation)
    return reporter_->unspecified_result(
        read.event, static_cast<host::Unspecified>(read.extent.offset), consequence);
  reporter_->inactive_source(read.event, static_cast<std::uint32_t>(read.extent.offset),
                             consequence);
}

}  // namespace iron::device::sim
