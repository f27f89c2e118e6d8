// Which thread holds each element of a cooperative tensor.
//
// A layout gives the indices of a thread's elements, innermost first. Some may be outside the
// tensor.
#pragma once

#include "../builtins.h"
#include "extents.h"

namespace __iron::tensors {

// A SIMD-group holds a fragment of 16 by 16. Each lane has four neighbours in two rows, 8 apart.
struct fragment {
  static constexpr int side = 16, elements = 8;

  static constexpr int row(int lane, int element) {
    return (lane >> 2 & 4) + (lane >> 1 & 3) + (element >> 2) * 8;
  }
  static constexpr int column(int lane, int element) {
    return (lane & 8) + (lane & 1) * 4 + (element & 3);
  }

  static constexpr int lane(int row, int column) {
    return (row & 4) * 4 + (row & 3) * 2 + (column & 8) + (column >> 2 & 1);
  }
  static constexpr int element(int row, int column) { return (row >> 3) * 4 + (column & 3); }

  static constexpr int count(int length) { return (length + side - 1) / side; }
};

// Each SIMD-group has a block of `down` by `across` fragments, row by row.
template <int Rows, int Columns, int Groups>
struct fragment_layout {
  static constexpr int groups_down = [] {
    int most = Groups;
    while (Groups % most != 0 || fragment::count(Rows) % most != 0) --most;
    return most;
  }();
  static constexpr int groups_across = Groups / groups_down;
  static constexpr int down = fragment::count(Rows) / groups_down;
  static constexpr int across = (fragment::count(Columns) + groups_across - 1) / groups_across;
  static constexpr int capacity = down * across * fragment::elements;

  static int first_row() { return __iron_simdgroup_index() % groups_down * down * fragment::side; }
  static int first_column() {
    return __iron_simdgroup_index() / groups_down % groups_across * across * fragment::side;
  }

  static array<int, 2> index(int i) {
    const int which = i / fragment::elements, element = i % fragment::elements,
              lane = __iron_lane_index();
    return {first_column() + which % across * fragment::side + fragment::column(lane, element),
            first_row() + which / across * fragment::side + fragment::row(lane, element)};
  }

  static bool is_stored_here() { return true; }

  template <class Source>
  static int from(int i) {
    static_assert(__is_same(Source, fragment_layout),
                  "these cooperative tensors have different layouts");
    return i;
  }
};

// A value for each row or each column of a matrix, in every lane that has a part of it.
template <class Matrix, bool OfRows>
struct reduced_layout {
  static constexpr int capacity = OfRows ? 2 * Matrix::down : 4 * Matrix::across;

  // The bits in which the numbers of lanes that share a value differ.
  static constexpr uint sharing = OfRows ? 0b01001 : 0b10110;

  static array<int, 1> index(int i) {
    const int lane = __iron_lane_index();
    return {OfRows ? i / 2 * fragment::side + fragment::row(lane, i % 2 * 4)
                   : i / 4 * fragment::side + fragment::column(lane, i % 4)};
  }

  static bool is_stored_here() { return (__iron_lane_index() & sharing) == 0; }

  template <class Source>
  static constexpr int from(int i) {
    if constexpr (__is_same(Source, reduced_layout)) return i;
    static_assert(__is_same(Source, reduced_layout) || __is_same(Source, Matrix),
                  "these cooperative tensors have different layouts");
    const int which = i / fragment::elements;
    return OfRows ? which / Matrix::across * 2 + i / 4 % 2 : which % Matrix::across * 4 + i % 4;
  }
};

template <int Rows, int Columns>
struct one_thread_layout {
  static constexpr int capacity = Rows * Columns;

  static array<int, 2> index(int i) { return {i % Columns, i / Columns}; }
  static bool is_stored_here() { return true; }
};

}  // namespace __iron::tensors
