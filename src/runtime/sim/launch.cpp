#include "runtime/sim/launch.h"

#include <omp.h>

#include <algorithm>
#include <numeric>
#include <thread>

#include "support/errors.h"
#include "support/hash.h"

namespace iron::device::sim {
namespace {

using Kind = abi::MetalParameter::Kind;

constexpr std::uint64_t no_rank = ~std::uint64_t{0};

std::string coordinates(const host::Triple& position, const Dim3& size) {
  if (size.z > 1) return formatted("({}, {}, {})", position[0], position[1], position[2]);
  return size.y > 1 ? formatted("({}, {})", position[0], position[1]) : std::to_string(position[0]);
}

}  // namespace

host::Triple unflatten(std::uint64_t index, const Dim3& size) {
  return {static_cast<std::uint32_t>(index % size.x),
          static_cast<std::uint32_t>(index / size.x % size.y),
          static_cast<std::uint32_t>(index / size.x / size.y)};
}

Launch::Launch(const Image& image, const Grid& grid, const HostArguments& arguments,
               const Options& options)
    : image_(&image),
      grid_(grid),
      arguments_(&arguments),
      options_(&options),
      groups_(std::min(grid.group_count().volume(), options.max_groups)),
      runs_in_order_(image.is_checked && image.has_fences) {
  if (!image.is_checked) return;
  if (grid.group_count().volume() > Claim::max_threads / grid.group_size().volume())
    throw usage_error("sim runs at most {} threads in a launch", Claim::max_threads);
  make_storages();
  if (options.seed == 0) return;
  group_stride_ = (random_at(options.seed, 0) % std::min<std::uint64_t>(groups_, 1 << 30)) + 1;
  while (std::gcd(group_stride_, groups_) != 1) ++group_stride_;
}

void Launch::make_storages() {
  struct Span {
    std::size_t region;
    std::byte* data;
    std::size_t bytes;
    Unwritten* unwritten;
    DType scalar;
  };
  std::vector<Span> spans;
  for (std::size_t i = 0; i < arguments_->size(); ++i) {
    const Binding& given = argument(i);
    spans.push_back(
        {i, given.data, given.bytes, arguments_->unwritten[i],
         parameter(i)->kind == Kind::texture ? given.texel : parameter(i)->dtype.value_or(f32)});
  }
  for (const auto& [address, name, view, unwritten] : residents()) {
    // Guessing that none is written would take an attempt for each that is.
    resident_regions_[host::region_of(address)] = {
        .name = name, .element_bytes = iron::size_of(view.dtype()), .is_written = true};
    spans.push_back({host::region_of(address), static_cast<std::byte*>(view.data()),
                     view.size_bytes(), unwritten, view.dtype() == u8 ? f32 : view.dtype()});
  }
  std::erase_if(spans, [](const Span& span) { return span.data == nullptr || span.bytes == 0; });
  std::ranges::sort(spans, {}, &Span::data);
  for (const Span& span : spans) {
    if (storages_.empty() || !storages_.back().contains(span.data))
      storages_.emplace_back(storages_.size(), span.data, span.bytes, span.unwritten);
    Storage& storage = storages_.back();
    storage.extend_to(span.data + span.bytes);
    storage.refine(region(span.region).is_written, iron::size_of(span.scalar));
    storage_of_[span.region] = &storage;
  }
}

bool Launch::is_coherent(std::size_t region) const {
  if (const abi::MetalParameter* own = parameter(region)) return own->is_coherent;
  return std::ranges::any_of(image_->reflection.parameters, &abi::MetalParameter::is_coherent);
}

host::Triple Launch::position_of(std::uint64_t group) const {
  return unflatten(group, grid_.group_count());
}

host::Triple Launch::size_at(const host::Triple& position) const {
  host::Triple size = position;
  for (std::size_t axis = 0; axis < size.size(); ++axis) {
    const std::uint64_t whole = grid_.group_size()[axis];
    size[axis] = static_cast<std::uint32_t>(
        std::min(whole, grid_.thread_count()[axis] - (size[axis] * whole)));
  }
  return size;
}

std::string Launch::name_of(std::uint64_t group, std::uint32_t thread) const {
  const auto [x, y, z] = size_at(position_of(group));
  return formatted("thread {} of group {}",
                   coordinates(unflatten(thread, {x, y, z}), grid_.group_size()),
                   coordinates(position_of(group), grid_.group_count()));
}

unsigned Launch::begin_attempt() {
  for (Storage& storage : storages_) storage.begin_attempt(groups_ > 1);
  threadgroup_shift_ = static_cast<unsigned>(std::countr_zero(threadgroup_granules_.load()));
  // Each worker has a history of its group's memory, so together they hold at most half the grid's.
  const std::uint64_t most = image_->is_checked ? groups_ / 2 : groups_;
  const auto cores = static_cast<std::uint64_t>(runs_in_order_ ? 1 : omp_get_max_threads());
  ranks_ = std::vector<std::atomic<std::uint64_t>>(std::clamp<std::uint64_t>(most, 1, cores));
  for (std::atomic<std::uint64_t>& rank : ranks_) rank = no_rank;
  next_rank_ = 0;
  is_stopped_ = false;
  return static_cast<unsigned>(ranks_.size());
}

std::optional<std::uint64_t> Launch::next_rank(unsigned worker) {
  ranks_[worker] = next_rank_.load();
  const std::uint64_t rank = next_rank_++;
  const bool is_over = rank >= groups_ || is_stopped_ || options_->is_interrupted();
  ranks_[worker] = is_over ? no_rank : rank;
  return is_over ? std::nullopt : std::optional(rank);
}

std::pair<std::uint64_t, std::uint64_t> Launch::next_run() {
  constexpr std::uint64_t runs_per_worker = 16;
  const std::uint64_t length =
      std::max<std::uint64_t>(1, groups_ / (ranks_.size() * runs_per_worker));
  const std::uint64_t first = std::min(next_rank_.fetch_add(length), groups_);
  return {first, std::min(first + length, groups_)};
}

std::uint64_t Launch::group_at(std::uint64_t rank) const {
  if (!image_->is_checked) return rank;
  const std::uint64_t place =
      options_->seed == 0
          ? rank
          : ((rank * group_stride_) + (random_at(options_->seed, 1) % groups_)) % groups_;
  return place < groups_ / 2 ? place : place + (grid_.group_count().volume() - groups_);
}

void Launch::await_turn(unsigned worker) const {
  for (const std::atomic<std::uint64_t>& other : ranks_) {
    while (other < ranks_[worker]) {
      throw_if_stopped();
      std::this_thread::yield();
    }
  }
}

void Launch::throw_if_stopped() const {
  if (is_stopped_ || options_->is_interrupted()) throw Restart();
}

void Launch::restart_in_order() {
  runs_in_order_ = true;
  throw Restart();
}

void Launch::restart_with_threadgroup_granule(std::uint64_t bytes) {
  threadgroup_granules_ |= bytes;
  throw Restart();
}

}  // namespace iron::device::sim
