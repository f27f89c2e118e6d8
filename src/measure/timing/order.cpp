#include <iron/measure/loop.h>

#include <algorithm>

namespace iron::measure {

std::size_t balanced_cycle(std::size_t count) {
  if (count < 2) return 1;
  return count % 2 == 0 ? count : 2 * count;
}

std::vector<std::size_t> balanced_order(std::size_t count, std::uint64_t block) {
  const std::size_t row = block % balanced_cycle(count);
  std::vector<std::size_t> order;
  // The first row is 0, 1, n-1, 2, n-2 and so on. With n even its steps all differ, so its shifts
  // hold each ordered pair once. With n odd that takes their mirror images too.
  for (std::size_t i = 0; i < count; ++i)
    order.push_back(((i % 2 == 1 ? (i + 1) / 2 : count - i / 2) + row) % count);
  if (row >= count) std::ranges::reverse(order);
  return order;
}

}  // namespace iron::measure
