// Tensors: views of memory with any number of axes.
#pragma once

#include "../checked.h"
#include "extents.h"

namespace __iron::tensors {

struct tensor_handle {};
struct tensor_inline {};
struct tensor_offset {};

template <int... I, class F>
constexpr void for_each_index(indices<I...>, F f) {
  (f(metal::integral_constant<int, I>()), ...);
}

// Calls `f` with each number below N as a constant, so that what it indexes stays in registers.
template <int N, class F>
constexpr void unrolled(F f) {
  tensors::for_each_index(indices_below<N>(), f);
}

// The same for a thread's N elements, but as a loop if no GPU has the registers for them.
template <int N, class F>
constexpr void for_elements(F f) {
  if constexpr (N <= 256) {
    unrolled<N>(f);
  } else {
    for (int i = 0; i < N; ++i) f(i);
  }
}

template <class Element, class Extents>
struct bound_view {
  const __iron_tensor* __tensor;

  Element* __data() const { return (Element*)(ulong)__tensor->elements; }

  long __extent(size_t axis) const {
    return Extents::static_extent(axis) == dynamic_extent ? __tensor->extents[axis]
                                                          : Extents::static_extent(axis);
  }

  long __stride(size_t axis) const {
    long stride = 1;
    unrolled<Extents::rank()>(
        [&](size_t inner) { stride *= inner < axis ? __tensor->extents[inner] : 1; });
    return stride;
  }
};

template <class Element, class Extents>
struct strided_view {
  Element* __first;
  Extents __extents;
  array<long, Extents::rank()> __strides;

  Element* __data() const { return __first; }
  long __extent(size_t axis) const { return __extents.extent(axis); }
  long __stride(size_t axis) const { return __strides[axis]; }
};

template <class Element, class Extents, class Descriptor = tensor_handle, class... Tags>
class tensor : public conditional_t<__is_same(Descriptor, tensor_handle) && sizeof...(Tags) == 0,
                                    bound_view<Element, Extents>, strided_view<Element, Extents>> {
  static constexpr size_t rank = Extents::rank();
  static_assert(__is_arithmetic(Element), "a tensor holds numbers");
  static_assert(rank <= 8, "Iron supports tensors of up to 8 axes");

  template <class Sliced>
  using slice_t = conditional_t<__is_same(Descriptor, tensor_handle),
                                tensor<Element, Sliced, tensor_handle, tensor_offset>,
                                tensor<Element, Sliced, tensor_inline>>;

 public:
  using element_type = Element;
  using value_type = plain_t<Element>;
  using extents_type = Extents;
  using descriptor_type = Descriptor;
  using index_type = typename Extents::index_type;
  using size_type = typename Extents::size_type;
  using rank_type = size_t;
  using data_handle_type = Element*;
  using reference = Element&;

  tensor() = default;

  template <class Sizes, class Stride>
  tensor(Element* first, const Sizes& sizes, const array<Stride, rank>& strides) {
    this->__first = first;
    this->__extents = sizes;
    unrolled<rank>([&](size_t axis) { this->__strides[axis] = strides[axis]; });
  }

  template <class Sizes>
  tensor(Element* first, const Sizes& sizes) : tensor(first, sizes, packed(sizes)) {}

  template <class Other, class Sizes, class... Rest,
            enable_if_t<__is_convertible(Other*, Element*), int> = 0>
  tensor(const tensor<Other, Sizes, Rest...>& other) {
    if constexpr (__is_base_of(bound_view<Element, Extents>, tensor)) {
      this->__tensor = other.__tensor;
    } else {
      array<long, rank> sizes;
      unrolled<rank>([&](size_t axis) {
        sizes[axis] = other.__extent(axis), this->__strides[axis] = other.__stride(axis);
      });
      this->__first = other.__data();
      this->__extents = sizes;
    }
  }

  static constexpr size_t get_rank() { return rank; }
  static constexpr size_t get_static_extent(size_t axis) { return Extents::static_extent(axis); }
  index_type get_extent(size_t axis) const { return this->__extent(axis); }
  index_type get_stride(size_t axis) const { return this->__stride(axis); }

  template <class Index>
  Element& operator[](const array<Index, rank>& index) const {
    unrolled<rank>([&](size_t axis) { (void)(__IRON_INDEX(index[axis], this->__extent(axis))); });
    return *address_of(index);
  }

  Element& operator[](long index) const { return (*this)[listed(index)]; }

  // An axis of one element is broadcast, and outside the tensor is zero.
  template <class Index>
  value_type get(array<Index, rank> index) const {
    unrolled<rank>([&](size_t axis) {
      index[axis] = this->__extent(axis) == 1 && index[axis] > 0 ? 0 : index[axis];
    });
    return __at(index);
  }

  template <class... Index>
  value_type get(Index... index) const {
    return get(listed(index...));
  }

  template <class Index>
  void set(value_type value, array<Index, rank> index) const {
    if (contains(index)) *address_of(index) = value;
  }

  template <class... Index>
  void set(value_type value, Index... index) const {
    set(value, listed(index...));
  }

  template <size_t... Sizes, class... Index>
  auto slice(Index... index) const {
    using Sliced = conditional_t<sizeof...(Sizes) == 0, dextents<index_type, rank>,
                                 extents<index_type, Sizes...>>;
    static_assert(Sliced::rank() == rank, "a slice has an extent for each axis");
    const array<long, rank> origin = listed(index...);
    array<long, rank> sizes, strides;
    unrolled<rank>([&](auto axis) {
      constexpr size_t size = Sliced::static_extent(axis);
      if constexpr (size != dynamic_extent)
        (void)(__IRON_INDEX(origin[axis] + size - 1, this->__extent(axis)));
      sizes[axis] = this->__extent(axis) - origin[axis];
      strides[axis] = this->__stride(axis);
    });
    return slice_t<Sliced>(address_of(origin), sizes, strides);
  }

  template <size_t... Sizes, class... Index>
  auto static_slice(Index... index) const {
    return slice<Sizes...>(index...);
  }

  template <class Index>
  value_type __at(array<Index, rank> index) const {
    return contains(index) ? value_type(*address_of(index)) : value_type(0);
  }

 private:
  template <class... Index>
  static array<long, rank> listed(Index... index) {
    static_assert(sizeof...(Index) == rank, "a tensor takes an index for each axis");
    return {long(index)...};
  }

  static array<long, rank> packed(Extents sizes) {
    array<long, rank> strides;
    long stride = 1;
    unrolled<rank>([&](size_t axis) { strides[axis] = stride, stride *= sizes.extent(axis); });
    return strides;
  }

  template <class Index>
  bool contains(array<Index, rank> index) const {
    bool inside = true;
    unrolled<rank>(
        [&](size_t axis) { inside &= (index[axis] >= 0) & (index[axis] < get_extent(axis)); });
    return inside;
  }

  template <class Index>
  Element* address_of(array<Index, rank> index) const {
    long offset = 0;
    unrolled<rank>([&](size_t axis) { offset += index[axis] * this->__stride(axis); });
    return this->__data() + offset;
  }
};

template <class Element, class Extents, class... Strides>
tensor(Element*, Extents, Strides...) -> tensor<Element, Extents, tensor_inline>;

}  // namespace __iron::tensors
