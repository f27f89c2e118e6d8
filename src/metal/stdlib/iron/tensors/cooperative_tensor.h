// Tensors whose elements are shared out among threads.
#pragma once

#include "tensor.h"
#include "tensor_layouts.h"

namespace __iron::tensors {

template <class Tensor, class Layout>
struct cooperative_iterator {
  Tensor* __tensor;
  int __index;

  auto& operator*() const { return (*__tensor)[__index]; }
  auto& operator[](int step) const { return *(*this + step); }
  cooperative_iterator& operator+=(int step) { return __index += step, *this; }
  cooperative_iterator& operator++() { return *this += 1; }
  cooperative_iterator operator++(int) { return {__tensor, __index++}; }
  cooperative_iterator operator+(int step) const { return {__tensor, __index + step}; }
  int operator-(cooperative_iterator other) const { return __index - other.__index; }
  bool operator==(cooperative_iterator other) const { return __index == other.__index; }
  bool operator!=(cooperative_iterator other) const { return __index != other.__index; }
  bool operator<(cooperative_iterator other) const { return __index < other.__index; }

  operator cooperative_iterator<const Tensor, Layout>() const { return {__tensor, __index}; }

  auto get_multidimensional_index() const { return __tensor->get_multidimensional_index(__index); }
  bool is_valid_element() const { return __tensor->is_valid_element(__index); }
};

template <class Element, class Extents, class Layout>
class cooperative_tensor {
  static constexpr size_t rank = Extents::rank();

 public:
  using element_type = Element;
  using value_type = Element;
  using extents_type = Extents;
  using index_type = typename Extents::index_type;
  using size_type = typename Extents::size_type;
  using rank_type = size_t;
  using thread_index_type = ushort;
  using thread_size_type = ushort;
  using layout = Layout;
  using iterator = cooperative_iterator<cooperative_tensor, Layout>;
  using const_iterator = cooperative_iterator<const cooperative_tensor, Layout>;

  // Programs accumulate into a new one.
  cooperative_tensor() {
    for_elements<Layout::capacity>([&](int i) { __elements[i] = Element(0); });
  }

  static constexpr size_t get_rank() { return rank; }
  static constexpr ushort get_capacity() { return Layout::capacity; }

  Element& operator[](ushort i) { return __elements[i]; }
  const Element& operator[](ushort i) const { return __elements[i]; }

  iterator begin() { return {this, 0}; }
  iterator end() { return {this, Layout::capacity}; }
  const_iterator begin() const { return {this, 0}; }
  const_iterator end() const { return {this, Layout::capacity}; }
  iterator get_iterator(ushort i) { return {this, i}; }

  template <class Other, class Source>
  iterator map_iterator(cooperative_iterator<Other, Source> other) {
    return {this, Layout::template from<Source>(other.__index)};
  }

  // Each of these takes an index, an iterator or a pointer.
  template <class Place>
  Element get(Place place) const {
    return __elements[index_of(place)];
  }

  template <class Place>
  void set(Place place, Element value) {
    __elements[index_of(place)] = value;
  }

  template <class Place>
  array<index_type, rank> get_multidimensional_index(Place place) const {
    array<index_type, rank> index;
    unrolled<rank>([&](size_t axis) { index[axis] = Layout::index(index_of(place))[axis]; });
    return index;
  }

  template <class Place>
  bool is_valid_element(Place place) const {
    bool inside = true;
    unrolled<rank>([&](size_t axis) {
      inside &= Layout::index(index_of(place))[axis] < int(Extents::static_extent(axis));
    });
    return inside;
  }

  // A source with one axis is a row.
  template <class... Arguments>
  void load(const tensor<Arguments...>& source) {
    for_elements<Layout::capacity>([&](int i) {
      if (!is_valid_element(i)) return;
      if constexpr (tensor<Arguments...>::get_rank() < rank)
        __elements[i] = convert<Element>(source.get(Layout::index(i)[0]));
      else
        __elements[i] = convert<Element>(source.get(Layout::index(i)));
    });
  }

  template <class Stored, class... Arguments>
  void store(const tensor<Stored, Arguments...>& destination) const {
    for_elements<Layout::capacity>([&](int i) {
      if (is_valid_element(i) & Layout::is_stored_here())
        destination.set(convert<plain_t<Stored>>(__elements[i]), Layout::index(i));
    });
  }

  Element __elements[Layout::capacity];

 private:
  static int index_of(int i) { return i; }
  static int index_of(const_iterator place) { return place.__index; }
  int index_of(const Element* place) const { return place - __elements; }
};

}  // namespace __iron::tensors
