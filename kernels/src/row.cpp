#include "row.h"

namespace iron::kernels {
namespace {

// More than this spills from the 64 registers that each of 1,024 threads can have.
constexpr std::size_t max_batch = 4;

// What group reductions need beside the stash.
constexpr std::size_t reserved_shared_bytes = 1 << 10;

// A ragged row has up to 14 elements outside its runs, and each takes a thread. Shorter rows than
// this may not get that many.
constexpr std::size_t least_ragged_length = 256;

constexpr std::size_t run_bytes = 16;

std::size_t stash_room(const DeviceInfo& device) {
  return std::max(device.shared_bytes, reserved_shared_bytes) - reserved_shared_bytes;
}

RowLayout layout_for(const DeviceInfo& device, DType dtype, std::size_t n, std::size_t span,
                     std::size_t per_thread, std::size_t max_threads) {
  // A CPU's vectors span neighbouring threads, and its caches hold the row.
  RowLayout layout;
  const bool divides = n % widest_run(dtype) == 0;
  layout.wide = !is_cpu(device) && (divides || span >= least_ragged_length);
  layout.ragged = layout.wide && !divides;
  const std::size_t runs = std::max<std::size_t>(span / layout.width(dtype), 1);
  std::size_t threads = Team::choose(device, runs, per_thread).size();
  while (!is_cpu(device) && threads * max_batch < runs && threads < max_threads) threads *= 2;
  layout.threads = static_cast<std::uint16_t>(threads);
  layout.batch = static_cast<std::uint16_t>(std::min(ceil_div(runs, threads), max_batch));
  layout.overflows = threads * layout.batch < runs;
  return layout;
}

}  // namespace

void RowLayout::require_to_suit(DType dtype, const Value<u32>& n) const {
  const auto group = static_cast<unsigned>(team().grid(1).group_size().x);
  const unsigned run = width(dtype);
  const unsigned runs = unsigned{threads} * batch;
  require(group_size<0>() == group, ("a group has " + std::to_string(group) + " threads").c_str());
  if (!ragged) require(n % run == 0, ("n is a multiple of " + std::to_string(run)).c_str());
  if (!overflows)
    require(n / run <= runs, ("n is below " + std::to_string((runs + 1) * run)).c_str());
}

RowLayout choose_row_layout(const DeviceInfo& device, DType dtype, std::size_t n,
                            std::size_t per_thread) {
  const std::size_t max_threads = std::min<std::size_t>(
      std::bit_floor(stash_room(device) / (max_batch * run_bytes)), max_group_size);
  const RowLayout layout = layout_for(device, dtype, n, n, per_thread, max_threads);
  return with_team(layout, device, dtype, n, layout.threads, layout.batch);
}

RowLayout with_team(RowLayout layout, const DeviceInfo& device, DType dtype, std::size_t n,
                    std::size_t threads, std::size_t batch) {
  const std::size_t rounds = ceil_div(n / layout.width(dtype), threads * batch);
  layout.threads = static_cast<std::uint16_t>(threads);
  layout.batch = static_cast<std::uint16_t>(batch);
  layout.overflows = rounds > 1;
  // Teams that share a group would share its stash.
  const bool stashes = layout.overflows && layout.wide && threads > simd_size;
  const std::size_t most =
      std::min<std::size_t>(stash_room(device) / (threads * batch * run_bytes), 255);
  layout.stashed_rounds = static_cast<std::uint8_t>(stashes ? std::min(rounds - 1, most) : 0);
  return layout;
}

RowLayout choose_span_layout(const DeviceInfo& device, DType dtype, std::size_t n,
                             std::size_t span) {
  return layout_for(device, dtype, n, span, 2, max_group_size);
}

std::size_t summation_depth(const RowLayout& layout, DType dtype, std::size_t n) {
  const std::size_t per_batch = std::size_t{layout.batch} * layout.width(dtype);
  const auto levels = static_cast<std::size_t>(std::countr_zero(layout.threads));
  return per_batch + ceil_div(n, per_batch * layout.threads) + levels;
}

Value<f32> sum_of(const Batch& batch) {
  Value<f32> total;
  for (const Piece& piece : batch) {
    for (const auto& value : piece.values) total += value;
  }
  return total;
}

template <DType T>
Row<T>::Row(const RowLayout& layout, std::vector<RowIn<T>> terms, const Value<u32>& start,
            const Value<u32>& length, float padding)
    : layout_(layout),
      width_(layout.width(T)),
      terms_(std::move(terms)),
      padding_(padding),
      start_(start),
      length_(length),
      head_(layout.ragged ? iron::min((0 - start) % width_, length) : Value<u32>()),
      runs_((length - head_) / width_) {
  if (layout.stashed_rounds > 0)
    stash_.emplace(
        shared<T>(std::size_t{layout.stashed_rounds} * layout.batch * layout.threads * width_));
}

template <DType T>
Value<u32> Row<T>::rounds() const {
  const unsigned per_round = unsigned{layout_.batch} * layout_.threads;
  return (runs_ + (per_round - 1)) / per_round;
}

template <DType T>
Value<u32> Row<T>::run_in(const Value<u32>& round, unsigned k) const {
  return (((round * layout_.batch) + k) * layout_.threads) + layout_.team().member();
}

template <DType T>
Piece Row<T>::piece_at(const Value<u32>& run) const {
  return {head_ + (run * width_), run < runs_, {}};
}

// A thread reads back only what it stashed itself, so no barrier is needed.
template <DType T>
Value<u32> Row<T>::slot_of(const Value<u32>& round, unsigned k) const {
  return run_in(round - 1, k) * width_;
}

template <DType T>
Batch Row<T>::read(const Value<u32>& round, bool with_edges) const {
  Batch batch;
  for (unsigned k = 0; k < layout_.batch; ++k) batch.push_back(piece_at(run_in(round, k)));
  if (with_edges) {
    const auto member = layout_.team().member();
    const auto column = select(member < head_, member, member + (runs_ * width_));
    batch.push_back({column, column < length_, {}});
  }

  // Every load is under way before the first value is used.
  std::vector<Run<T>> loaded;
  for (std::size_t k = 0; k < batch.size(); ++k) {
    const std::size_t width = k < layout_.batch ? width_ : 1;
    for (const RowIn<T>& term : terms_)
      loaded.push_back(read_run(at(term, batch[k].column), width, batch[k].exists, padding_));
  }
  auto next = loaded.begin();
  for (Piece& piece : batch) {
    Run<T> sum = *next++;
    for (std::size_t term = 1; term < terms_.size(); ++term, ++next) {
      for (std::size_t k = 0; k < sum.size(); ++k) sum[k] += (*next)[k];
    }
    piece.values = cast_run<f32>(sum);
  }
  return batch;
}

template <DType T>
void Row<T>::first_pass(const std::function<void(const Batch&)>& body) {
  if (layout_.overflows) {
    for (const auto round : range(1, rounds())) {
      const Batch batch = read(round, false);
      if (stash_) {
        IRON_IF(round <= layout_.stashed_rounds) {
          for (unsigned k = 0; k < layout_.batch; ++k)
            write_run((*stash_)[slot_of(round, k)], batch[k].values);
        }
      }
      body(batch);
    }
  }
  kept_ = read(0, layout_.ragged);
  body(kept_);
}

template <DType T>
void Row<T>::pass(const std::function<void(const Batch&)>& body) {
  if (kept_.empty()) return first_pass(body);
  body(kept_);
  if (!layout_.overflows) return;

  // On a GPU the rounds that were read last are the likeliest to be still in its cache.
  const unsigned on_chip = 1U + layout_.stashed_rounds;
  for (const auto round : range(on_chip, rounds()))
    body(read(layout_.wide ? rounds() - 1 - (round - on_chip) : round, false));
  if (!stash_) return;
  for (const auto round : range(1, iron::min(rounds(), on_chip))) {
    Batch batch;
    for (unsigned k = 0; k < layout_.batch; ++k) {
      batch.push_back(piece_at(run_in(round, k)));
      batch.back().values = cast_run<f32>(read_run((*stash_)[slot_of(round, k)], width_));
    }
    body(batch);
  }
}

template class Row<f32>;
template class Row<f16>;
template class Row<bf16>;

}  // namespace iron::kernels
