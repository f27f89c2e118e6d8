#include "compiler/targets/cuda/tile/async_copy.h"

#include <bit>
#include <tuple>

#include "compiler/tile/memory/words.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

class Copier {
 public:
  Copier(const Prefetch& prefetch, const CopyTeam& team, Integer thread, const Rows& rows,
         const Staged& place)
      : builder_(&thread.builder()),
        prefetch_(&prefetch),
        team_(team),
        thread_(thread),
        rows_(&rows),
        place_(place),
        shape_(prefetch.staging.shape()),
        size_(bytes_of(prefetch.staging.dtype())) {}

  // Each granule is aligned, and either all inside its row or all outside.
  void in_granules(unsigned bytes) const {
    const unsigned length = bytes / size_;
    const bool is_expected = bytes == chunk_bytes && !prefetch_->has_tma;
    const Integer column = lane() * length;
    each_row(is_expected ? team_.own_rows : rows_for(8, length), [&](Integer row, unsigned down,
                                                                     const RowSpan& span) {
      const Integer from = span.index(column.to(i32));
      for (unsigned across = 0; across < shape_.columns; across += team_.lanes_per_row * length)
        copy(from + across, place_.index(row, down, column, across),
             span.holds(column.to(i32) + across), bytes);
    });
  }

  // A round's loads are all in flight before its first store.
  void through_registers() const {
    const unsigned length = 4 / size_;
    const Integer column = lane() * length;
    const ValueId zero = builder_->constant(prefetch_->staging.dtype(), 0);
    std::vector<std::tuple<Integer, Integer, Values>> words;
    const auto load_row = [&](Integer row, unsigned down, const RowSpan& span) {
      for (unsigned across = 0; across < shape_.columns; across += team_.lanes_per_row * length) {
        Values elements;
        for (unsigned k = across; k < across + length; ++k) {
          const auto load = [&] {
            return Values{builder_->load(rows_->array, (span.index(column.to(i32)) + k).id())};
          };
          const Integer is_wanted = exists(row, down) & span.holds(column.to(i32) + k);
          elements.push_back(
              builder_->if_else(is_wanted.id(), load, [&] { return Values{zero}; })[0]);
        }
        words.emplace_back(exists(row, down), place_.index(row, down, column, across), elements);
      }
    };
    // More would spill the registers of a producer.
    const unsigned words_in_flight = prefetch_->has_tma && size_ > 1 ? 16 : 16 / length;
    each_batch(rows_for(words_in_flight, length), load_row, [&] {
      for (const auto& [is_wanted, to, elements] : words)
        builder_->when(is_wanted.id(), [&, &to = to, &elements = elements] {
          store_run(place_.array, to, elements);
        });
    });
  }

  void copy_padded() const {
    builder_->if_else(
        rows_->is_whole.id(), [&] { return in_chunks(true); }, [&] { return in_chunks(false); });
  }

 private:
  Integer lane() const { return thread_ % team_.lanes_per_row; }

  void copy(Integer from, Integer to, Integer extent, unsigned bytes) const {
    builder_->instruction(Opcode::async_copy,
                          {rows_->array, from.id(), place_.array, to.id(), extent.id()},
                          {.length = bytes});
  }

  Integer exists(Integer row, unsigned down) const {
    return shape_.rows % team_.row_step == 0 ? rows_->is_whole.like(1) : row + down < shape_.rows;
  }

  // Returns the rows in which a thread has about so many runs of a length.
  unsigned rows_for(unsigned runs, unsigned length) const {
    return std::max(runs * team_.lanes_per_row * length / shape_.columns, 1U);
  }

  // Adds a loop that calls `visit(row, rows below that, span)` for up to `batch` of the thread's
  // rows in a round, and then `finish`.
  template <class Visit, class Finish>
  void each_batch(unsigned batch, const Visit& visit, const Finish& finish) const {
    while (team_.own_rows % batch != 0) --batch;
    repeat(*builder_, team_.own_rows / batch, {}, [&](Integer round, const Values& /*none*/) {
      const Integer first = round * batch;
      const Integer row = team_.row(thread_, first);
      for (unsigned k = 0; k < batch; ++k)
        visit(row, k * team_.row_step, rows_->span(round.is(0) ? round.like(k) : first + k));
      finish();
      return Values();
    });
  }

  template <class Visit>
  void each_row(unsigned batch, const Visit& visit) const {
    const auto if_it_exists = [&](Integer row, unsigned down, const RowSpan& span) {
      builder_->when(exists(row, down).id(), [&] { visit(row, down, span); });
    };
    each_batch(batch, if_it_exists, [] {});
  }

  // A count of bytes costs several instructions, so a tile that is all inside has one only where a
  // row ends.
  Values in_chunks(bool is_whole) const {
    const PaddedRows padded(shape_, prefetch_->staging.dtype());
    const unsigned length = chunk_bytes / size_;
    each_row(is_whole ? team_.own_rows : 1, [&](Integer row, unsigned down, const RowSpan& span) {
      const Integer skew = rows_->skew(span).to(i32);
      const Integer side = skew.like(shape_.columns);
      const Integer end = is_whole ? side : min(span.end, side);
      for (unsigned first = 0; first < padded.chunks(); first += team_.lanes_per_row) {
        const Integer offset = lane() * length;
        const Integer column = offset.to(i32) - skew + (std::uint64_t{first} * length);
        const Integer from = span.index(offset.to(i32) - skew) + (std::uint64_t{first} * length);
        const Integer to = place_.start + (row * padded.pitch()) + offset +
                           ((down * padded.pitch()) + (first * length));
        if (is_whole && (first + team_.lanes_per_row) * length <= shape_.columns) {
          copy(from, to, rows_->is_whole.like(1), chunk_bytes);
          continue;
        }
        Integer is_wanted = column < end;
        if (!is_whole)
          is_wanted =
              is_wanted & span.is_inside & (span.first < end) & (span.first < column + length);
        builder_->when(is_wanted.id(), [&] {
          copy(from, to, min(end - column, end.like(length)).to(u32) * size_, chunk_bytes);
        });
      }
    });
    return {};
  }

  Builder* builder_;
  const Prefetch* prefetch_;
  CopyTeam team_;
  Integer thread_;
  const Rows* rows_;
  Staged place_;
  Shape shape_;
  unsigned size_;
};

unsigned lanes_for_a_row(const Prefetch& prefetch, unsigned threads, unsigned granule_bytes) {
  if (prefetch.is_swizzled) return prefetch.staging.pitch_bytes() / granule_bytes;
  const Shape shape = prefetch.staging.shape();
  const unsigned chunks = PaddedRows(shape, prefetch.staging.dtype()).chunks();
  return shape.rows == 1 ? threads : std::min(std::bit_floor(chunks), power_of_two_in(threads));
}

}  // namespace

CopyTeam::CopyTeam(const Prefetch& prefetch, unsigned thread_count, unsigned granule_bytes)
    : threads(thread_count),
      lanes_per_row(lanes_for_a_row(prefetch, threads, granule_bytes)),
      row_step(threads / lanes_per_row),
      own_rows((prefetch.staging.shape().rows + row_step - 1) / row_step) {}

void start_copy(const Prefetch& prefetch, const CopyTeam& team, Integer thread,
                const std::function<Rows(const CopyTeam&, Integer)>& rows_of, const Staged& place) {
  const Rows rows = rows_of(team, thread);
  if (!prefetch.is_swizzled) return Copier(prefetch, team, thread, rows, place).copy_padded();

  // Narrower copies take more lanes to a row, so that one instruction asks for each sector once. A
  // gather's team is fixed by the tables that its threads hold.
  const unsigned size = bytes_of(prefetch.staging.dtype());
  const auto copy_in = [&](unsigned bytes) {
    const bool regroups = prefetch.ops[0]->code == Opcode::tile_load;
    const CopyTeam own = regroups ? CopyTeam(prefetch, team.threads, std::max(bytes, 4U)) : team;
    const Integer number =
        bytes == chunk_bytes && !prefetch.has_tma ? thread : afresh(thread) % team.threads;
    const Rows own_rows = rows_of(own, number);
    const Copier copier(prefetch, own, number, own_rows, place);
    bytes < 4 ? copier.through_registers() : copier.in_granules(bytes);
    return Values();
  };
  const std::function<Values(unsigned)> copy_widest = [&](unsigned bytes) {
    if (bytes < 4 || bytes == size) return copy_in(bytes);
    return branch(
        rows.are_in_runs(bytes / size), [&] { return copy_in(bytes); },
        [&] { return copy_widest(bytes / 2); });
  };
  copy_widest(chunk_bytes);
}

}  // namespace iron::passes::tiles
