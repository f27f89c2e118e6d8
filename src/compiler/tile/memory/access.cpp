#include "compiler/tile/memory/access.h"

#include <algorithm>

#include "compiler/tile/memory/chunks.h"
#include "compiler/tile/memory/words.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

// More misaligned runs than this in flight would take registers that aligned ones do not need.
constexpr std::size_t runs_in_flight = 4;

class Access {
 public:
  Access(const Thread& thread, const Rows& rows, const Layout& layout)
      : builder_(thread.builder),
        rows_(&rows),
        layout_(&layout),
        dtype_(builder_->dtype(rows.array)),
        length_(access_bytes(thread, rows, layout) / bytes_of(dtype_)),
        first_column_(layout.columns.first(thread.number).to(i32)) {}

  unsigned length() const { return length_; }
  bool moves_chunks() const { return length_ == chunk_of(dtype_); }
  Integer is_plain() const {
    const Integer is_aligned = rows_->start_at_multiples(length_);
    return is_aligned.is(0) ? is_aligned : rows_->is_whole & is_aligned;
  }

  /// Whether each run is known to be aligned, and all inside its row or all outside
  bool has_whole_runs() const { return rows_->are_in_runs(length_).is(1); }

  std::vector<Run> runs() const {
    std::vector<Run> runs;
    for (std::size_t r = 0; r < layout_->rows.size(); ++r) {
      const RowSpan row = rows_->at(r);
      for (std::size_t c = 0; c < layout_->columns.size(); c += length_)
        runs.push_back({row, first_column_ + layout_->columns.offsets[c]});
    }
    return runs;
  }

  /// Call `visit(index, place in the fragment)` for each run of a plain tile
  template <class Visit>
  void each_run(const Visit& visit) const {
    for (std::size_t r = 0; r < layout_->rows.size(); ++r) {
      const Integer first = rows_->at(r).index(first_column_);
      for (std::size_t c = 0; c < layout_->columns.size(); c += length_)
        visit(first + layout_->columns.offsets[c], (r * layout_->columns.size()) + c);
    }
  }

  /// Call `visit(index, is inside, row, column)` for each element
  template <class Visit>
  void each_element(const Visit& visit) const {
    const Integer stride = rows_->column_stride.to(u64);
    for (std::size_t r = 0; r < layout_->rows.size(); ++r) {
      const RowSpan row = rows_->at(r);
      const Integer first = row.start + (first_column_.to(u64) * stride);
      for (std::size_t c = 0; c < layout_->columns.size(); ++c) {
        const unsigned offset = layout_->columns.offsets[c];
        visit((first + (stride * offset)).id(), row.holds(first_column_ + offset), r, c);
      }
    }
  }

 private:
  Builder* builder_;
  const Rows* rows_;
  const Layout* layout_;
  DType dtype_;
  unsigned length_;
  Integer first_column_;
};

void extend(Values& values, const Values& more) {
  values.insert(values.end(), more.begin(), more.end());
}

// Returns how many neighbouring lanes have runs that follow each other.
unsigned adjacent_lanes(const Spread& columns, unsigned length) {
  unsigned lanes = 1;
  for (unsigned bit = 0; bit < lane_bits && columns.weights.at(bit) == lanes * length; ++bit)
    lanes *= 2;
  return lanes;
}

// Hopper adds vectors of floats. Its elders add two 16-bit ones at most.
bool adds_vectors(const Thread& thread, const Rows& rows, unsigned length) {
  const DType dtype = thread.builder->dtype(rows.array);
  return thread.machine.gpu.capability >= 90 && is_float(dtype) && size_of(dtype) <= 4 &&
         length > 1 && thread.builder->target().space(rows.array) == Space::device;
}

}  // namespace

unsigned access_bytes(const Thread& thread, const Rows& rows, const Layout& layout) {
  const DType dtype = thread.builder->dtype(rows.array);
  const bool is_wide = thread.machine.is_cuda() && rows.is_consecutive();
  return (is_wide ? layout.columns.run(chunk_of(dtype)) : 1) * bytes_of(dtype);
}

Fragment load_fragment(const Thread& thread, const Rows& rows, Shape shape, const Layout& layout,
                       ValueId other) {
  Builder& builder = *thread.builder;
  const DType dtype = builder.dtype(rows.array);
  const Access access(thread, rows, layout);
  const auto by_element = [&] {
    Values values;
    access.each_element([&](ValueId index, Integer inside, std::size_t /*r*/, std::size_t /*c*/) {
      extend(values, builder.if_else(
                         inside.id(), [&] { return Values{builder.load(rows.array, index)}; },
                         [&] { return Values{other}; }));
    });
    return values;
  };
  const unsigned run_words = access.length() * bytes_of(dtype) / 4;
  if (access.length() == 1 || run_words == 0) return {shape, layout, by_element()};

  // Words leave the branch still packed. To unpack them inside it would wait for the loads.
  const auto plain = [&] {
    Values words;
    access.each_run([&](Integer index, std::size_t /*place*/) {
      extend(words, builder.load(rows.array, index.id(), run_words, {.in_words = true}));
    });
    return words;
  };
  const auto by_run = [&] {
    const Values fill = pack_words(builder, Values(access.length(), other));
    Values words;
    for (const Run& run : access.runs()) {
      const auto load = [&] {
        return builder.load(rows.array, run.row.index(run.column).id(), run_words,
                            {.in_words = true});
      };
      extend(words,
             builder.if_else(run.row.holds(run.column).id(), load, [&] { return Values(fill); }));
    }
    return words;
  };
  // With no branch, the assembler can move each load down to its use, and so save registers.
  if (access.has_whole_runs()) return {shape, layout, unpack_words(builder, by_run(), dtype)};
  const auto ragged = [&] {
    if (!access.moves_chunks()) return pack_words(builder, by_element());
    const std::vector<Run> runs = access.runs();
    Values words;
    for (std::size_t k = 0; k < runs.size(); k += runs_in_flight) {
      const auto batch = std::span(runs).subspan(k, std::min(runs_in_flight, runs.size() - k));
      for (const Values& chunk : load_chunks(rows.array, batch, other)) extend(words, chunk);
    }
    return words;
  };
  const Values words = branch(access.is_plain(), plain, ragged);
  return {shape, layout, unpack_words(builder, words, dtype)};
}

void store_fragment(const Thread& thread, const Op& op, const Rows& rows, const Fragment& fragment,
                    const Fragment& mask) {
  Builder& builder = *thread.builder;
  const Access access(thread, rows, fragment.layout);
  const bool adds = op.code == Opcode::tile_atomic_add;
  const auto run_at = [&](std::size_t place) {
    return std::span(fragment.values).subspan(place, access.length());
  };
  const Integer is_owner = fragment.layout.is_owner(thread.number, thread.machine.threads);
  const auto by_element = [&] {
    access.each_element([&](ValueId index, Integer inside, std::size_t r, std::size_t c) {
      builder.when((is_owner & inside & Integer(builder, mask.at(r, c))).id(), [&] {
        if (!adds) return builder.store(rows.array, index, {fragment.at(r, c)});
        builder.apply(Opcode::atomic_add, {rows.array, index, fragment.at(r, c)});
      });
    });
    return Values();
  };
  const bool is_masked =
      std::ranges::any_of(mask.values, [&](ValueId v) { return !builder.target().equals(v, 1); });
  if (access.length() * bytes_of(builder.dtype(rows.array)) < 4 || access.length() == 1 ||
      (adds && !adds_vectors(thread, rows, access.length()))) {
    by_element();
    return;
  }

  const auto store_run = [&](Integer index, std::size_t place) {
    Values words = pack_words(builder, run_at(place));
    if (!adds)
      return builder.store(rows.array, index.id(), words,
                           {.is_streaming = op.attributes.is_streaming, .in_words = true});
    words.insert(words.begin(), {rows.array, index.id()});
    builder.instruction(Opcode::vector_add, words, {.left_dtype = builder.dtype(rows.array)});
  };
  const auto plain = [&] {
    builder.when(is_owner.id(), [&] { access.each_run(store_run); });
    return Values();
  };
  const auto by_run = [&] {
    std::size_t place = 0;
    for (const Run& run : access.runs()) {
      builder.when((is_owner & run.row.holds(run.column)).id(),
                   [&] { store_run(run.row.index(run.column), place); });
      place += access.length();
    }
    return Values();
  };
  if (access.has_whole_runs() && !is_masked) {
    by_run();
    return;
  }
  const unsigned lanes = adjacent_lanes(fragment.layout.columns, access.length());
  const bool shuffles = !adds && !is_masked && access.moves_chunks() && lanes >= 4;
  const auto ragged = [&] {
    if (!shuffles) return by_element();
    std::size_t place = 0;
    for (Run run : access.runs()) {
      run.row.is_inside = run.row.is_inside & is_owner;
      store_chunk(rows.array, run, run_at(place), thread.number % lanes, lanes, op.attributes);
      place += access.length();
    }
    return Values();
  };
  Integer is_plain = access.is_plain();
  if (is_plain.is(0)) {
    ragged();
    return;
  }
  for (const ValueId wanted : mask.values) is_plain = is_plain & Integer(builder, wanted);
  if (shuffles && op.code == Opcode::scatter_rows)
    is_plain = Integer(builder, builder.apply(Opcode::simd_ballot, {(!is_plain).id()})).equals(0);
  builder.if_else(is_plain.id(), plain, ragged);
}

}  // namespace iron::passes::tiles
