#include <iron/grid.h>

#include <algorithm>

#include "support/errors.h"

namespace iron {
namespace {

void check_group(Dim3 group) {
  if (std::min({group.x, group.y, group.z}) == 0) {
    throw usage_error("the group size is {}: a group needs at least one thread", to_string(group));
  }
  if (std::max({group.x, group.y, group.z}) > max_group_size || group.volume() > max_group_size) {
    throw usage_error("the group size is {}: the limit is {} threads", to_string(group),
                      max_group_size);
  }
}

void check_count(Dim3 count, std::string_view unit) {
  std::uint64_t volume = 0;
  if (std::max({count.x, count.y, count.z}) > max_grid_size ||
      __builtin_mul_overflow(count.x * count.y, count.z, &volume) || volume >> 48 != 0) {
    throw usage_error("the grid is {} {}: the limits are {} threads an axis and 2^48 in all",
                      to_string(count), unit, max_grid_size);
  }
}

std::uint64_t groups_covering(std::uint64_t threads, std::uint64_t group) {
  return (threads + group - 1) / group;
}

}  // namespace

std::string to_string(const Dim3& size) {
  if (size.z != 1) return formatted("{}x{}x{}", size.x, size.y, size.z);
  return size.y != 1 ? formatted("{}x{}", size.x, size.y) : formatted("{}", size.x);
}

Grid::Grid(Dim3 threads, Dim3 group, bool exact) : threads_(threads), group_(group), exact_(exact) {
  check_group(group);
  check_count(threads, "threads");
}

Grid Grid::linear(std::uint64_t threads, std::uint64_t per_group) {
  return groups(Grid::threads(threads, per_group).group_count(), per_group);
}

Grid Grid::groups(Dim3 count, Dim3 group) {
  check_count(count, "groups");
  return {{count.x * group.x, count.y * group.y, count.z * group.z}, group, false};
}

Grid Grid::threads(Dim3 count, Dim3 group) { return {count, group, true}; }

Dim3 Grid::group_count() const {
  return {groups_covering(threads_.x, group_.x), groups_covering(threads_.y, group_.y),
          groups_covering(threads_.z, group_.z)};
}

bool Grid::has_partial_groups() const {
  if (threads_.volume() == 0) return false;
  return threads_.x % group_.x != 0 || threads_.y % group_.y != 0 || threads_.z % group_.z != 0;
}

}  // namespace iron
