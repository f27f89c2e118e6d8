#include "plan/walk.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>

#include "plan/team.h"

namespace iron::kernels {
namespace {

using Step = WalkShape::Step;

struct WalkAxis {
  std::size_t size = 1;
  std::vector<std::int64_t> strides;  // One for each tensor

  bool continues(const WalkAxis& inner) const {
    return std::ranges::equal(strides, inner.strides, [&](std::int64_t outer, std::int64_t own) {
      return outer == own * static_cast<std::int64_t>(inner.size);
    });
  }
};

// Returns as few as will do, from the innermost out.
std::vector<WalkAxis> merged_axes(const std::vector<Layout>& layouts) {
  const Shape& shape = layouts.back().shape;
  std::vector<WalkAxis> axes;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] == 1) continue;
    WalkAxis own{shape[axis], {}};
    for (const Layout& layout : layouts) own.strides.push_back(layout.strides[axis]);
    const auto later = std::ranges::find_if(axes, [&](const WalkAxis& other) {
      return std::abs(other.strides.back()) > std::abs(own.strides.back());
    });
    axes.insert(later, own);
  }
  std::vector<WalkAxis> merged;
  for (const WalkAxis& axis : axes) {
    if (!merged.empty() && axis.continues(merged.back())) {
      merged.back().size *= axis.size;
    } else {
      merged.push_back(axis);
    }
  }
  if (merged.empty()) merged.push_back({1, std::vector<std::int64_t>(layouts.size(), 1)});
  return merged;
}

// Takes the shortest outer axes away until one launch can have the rest.
std::vector<WalkAxis> take_extra_axes(std::vector<WalkAxis>& axes) {
  std::vector<WalkAxis> extra;
  while (axes.size() > walk_axes) {
    const auto shortest =
        std::ranges::min_element(axes.begin() + 1, axes.end(), {}, &WalkAxis::size);
    extra.push_back(*shortest);
    axes.erase(shortest);
  }
  return extra;
}

WalkShape choose_walk(const DeviceInfo& device, DType dtype, const std::vector<WalkAxis>& axes) {
  const WalkAxis& row = axes.front();
  // A CPU's vectors span neighbouring threads.
  const std::size_t run =
      is_cpu(device) ? 1 : std::gcd(row.size, std::min<std::size_t>(widest_run(dtype), 8));
  WalkShape shape;
  shape.runs_in_span = is_cpu(device) ? 128 : static_cast<std::uint8_t>(widest_run(dtype) / run);
  shape.threads =
      static_cast<std::uint16_t>(Team::choose(device, row.size / run, shape.runs_in_span).size());
  shape.run = static_cast<std::uint8_t>(run);
  shape.axes = static_cast<std::uint8_t>(axes.size());
  for (std::size_t k = 0; k < row.strides.size(); ++k) {
    if (row.strides[k] == 0) shape.steps.at(k) = Step::zero;
    if (row.strides[k] == 1) shape.steps.at(k) = Step::one;
  }
  return shape;
}

unsigned span_of(const WalkShape& shape) {
  return unsigned{shape.threads} * shape.run * shape.runs_in_span;
}

// Returns where a tensor starts in the launch that has this number.
std::int64_t start_in(std::size_t launch, const std::vector<WalkAxis>& extra, std::size_t tensor) {
  std::int64_t start = 0;
  for (const WalkAxis& axis : extra) {
    start += static_cast<std::int64_t>(launch % axis.size) * axis.strides[tensor];
    launch /= axis.size;
  }
  return start;
}

}  // namespace

void walk(const Constant<u64>& shape, const std::array<const Value<u32>*, walk_axes>& sizes,
          std::initializer_list<WalkStrides> tensors,
          const std::function<void(const std::vector<WalkPlace>&)>& body) {
  const auto chosen =
      std::bit_cast<WalkShape>(shape.value_or(std::bit_cast<std::uint64_t>(WalkShape())));
  const Team team(chosen.threads);
  const Value<u32>& length = *sizes[0];
  const unsigned span = span_of(chosen);
  const Value<u32> spans = ((length - 1) / span) + 1;
  const Value<u32> begin = team.id() % spans * span;

  Value<u32> rest = team.id() / spans;
  Value<u32> teams = spans;
  std::vector<Value<i64>> rows;
  for (const WalkStrides& tensor : tensors) rows.push_back(tensor.first);
  for (std::size_t axis = 1; axis < chosen.axes; ++axis) {
    const Value<u32>& size = *sizes.at(axis);
    const auto index = cast<i64>(axis + 1 == chosen.axes ? rest : rest % size);
    for (std::size_t k = 0; const WalkStrides& tensor : tensors)
      rows[k++] += index * *tensor.strides.at(axis);
    rest /= size;
    teams *= size;
  }

  const auto count = select(team.is_among(teams), min(length - begin, span), 0);
  for (const auto offset : range(team.member() * chosen.run, count, team.size() * chosen.run)) {
    const auto column = cast<i64>(begin) + cast<i64>(offset);
    std::vector<WalkPlace> places;
    for (std::size_t k = 0; const WalkStrides& tensor : tensors) {
      const Step step = chosen.steps.at(k);
      Value<i64> first = rows[k++];
      if (step == Step::one) first += column;
      if (step == Step::any) first += column * *tensor.strides[0];
      places.push_back({first, *tensor.strides[0], step, chosen.run});
    }
    body(places);
  }
}

void add_walk(Plan& plan, const DeviceInfo& device, const Kernel& kernel,
              const std::vector<Plan::Binding>& tensors, const std::vector<Layout>& layouts,
              Constants constants) {
  std::vector<WalkAxis> axes = merged_axes(layouts);
  const std::vector<WalkAxis> extra = take_extra_axes(axes);
  const WalkShape shape = choose_walk(device, kernel.dtype(), axes);
  constants.set("walk_shape", std::bit_cast<std::uint64_t>(shape));
  axes.resize(walk_axes, {1, std::vector<std::int64_t>(layouts.size())});

  std::size_t rows = 1;
  for (std::size_t axis = 1; axis < walk_axes; ++axis) rows *= axes[axis].size;
  const Grid grid = Team(shape.threads).grid(rows * ceil_div(axes[0].size, span_of(shape)));
  const std::size_t launches = layouts.back().shape.volume() / (rows * axes[0].size);
  for (std::size_t launch = 0; launch < launches; ++launch) {
    std::vector<Plan::Binding> arguments = tensors;
    for (const WalkAxis& axis : axes) arguments.emplace_back(axis.size);
    for (std::size_t k = 0; k < layouts.size(); ++k) {
      arguments.emplace_back(static_cast<std::int64_t>(layouts[k].first()) +
                             start_in(launch, extra, k));
      for (const WalkAxis& axis : axes) arguments.emplace_back(axis.strides[k]);
    }
    plan.add({kernel, grid, arguments, constants});
  }
}

}  // namespace iron::kernels
