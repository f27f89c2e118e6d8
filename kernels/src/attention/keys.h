// Where attention's kernels find their tiles: in strided tensors, or in pages.
#pragma once

#include <iron/iron.h>

#include <functional>

#include "streaming.h"

namespace iron::kernels {

/// A tensor with strides between its sequences or pages, its heads and its rows
template <DType T>
struct Heads {
  Array<T> tensor;
  Value<u32> sequence_stride;
  Value<u32> head_stride;
  Value<u32> row_stride;

  /// Return so many rows of one head, from `start` on
  View<T> view(const Value<u32>& sequence, const Value<u32>& head, const Value<u32>& start,
               const Value<u32>& rows, const Value<u32>& columns) const {
    return View(tensor[(sequence * sequence_stride) + (head * head_stride) + (start * row_stride)],
                rows, columns, row_stride);
  }
};

/// Loads `count` columns of some rows, from `column` on
template <DType T>
using RowLoader = std::function<Tile<T>(const Value<u32>& column, std::size_t count)>;

/// The result refers to `first`, and must not outlive it
template <DType T>
RowLoader<T> rows_in(const View<T>& view, const Value<u32>& first, std::size_t rows,
                     bool streams = false) {
  return [view, &first, rows, streams](const Value<u32>& column, std::size_t count) {
    return load_tile(view(first, column), {rows, count}, streams);
  };
}

template <DType T>
struct KeyStep {
  RowLoader<T> keys;
  RowLoader<T> values;
};

/// Gives `count` tokens of one head, from `first` on
template <DType T>
using KeySource = std::function<KeyStep<T>(const Value<u32>& first, std::size_t count)>;

template <DType T>
KeySource<T> keys_in(const View<T>& keys, const View<T>& values, bool streams = false) {
  return [=](const Value<u32>& first, std::size_t count) {
    return KeyStep<T>{rows_in(keys, first, count, streams), rows_in(values, first, count, streams)};
  };
}

/// Return a sequence's keys, given its entry of `lengths`, which past `longest` is negative
inline Value<u32> keys_held(const Value<u32>& length, const Value<u32>& longest,
                            const Value<u32>& capacity) {
  return select(length > longest, 0, min(length, capacity));
}

/// One sequence's pages, of which only the tokens from `begin` up to `end` are read
struct PageList {
  Array<u32> table;
  Value<u32> first;  ///< Its place in the table
  Value<u32> pages;  ///< In the whole cache
  unsigned page_size;
  Value<u32> begin;
  Value<u32> end;
};

template <DType T>
KeySource<T> keys_in(const PageList& list, const Value<u32>& head, const Heads<T>& keys,
                     const Value<u32>& size, const Heads<T>& values, const Value<u32>& value_size) {
  return [=](const Value<u32>& first, std::size_t count) {
    const auto token = first + row_indices(count);
    const auto page = gather(list.table, list.first + (token / list.page_size),
                             token - list.begin < list.end - list.begin, list.pages);
    const auto loader = [&](const Heads<T>& cache, const Value<u32>& columns) {
      const auto start = (page * cache.sequence_stride) +
                         (token % list.page_size * cache.row_stride) + (head * cache.head_stride);
      return [=, tensor = cache.tensor, exists = page < list.pages](const Value<u32>& column,
                                                                    std::size_t width) {
        const auto place = column + column_indices(width);
        return gather(tensor, start + place, exists & (place < columns));
      };
    };
    return KeyStep<T>{loader(keys, size), loader(values, value_size)};
  };
}

}  // namespace iron::kernels
