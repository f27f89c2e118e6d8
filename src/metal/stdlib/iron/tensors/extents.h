// The sizes of a tensor, from the innermost axis out.
#pragma once

#include "../array.h"
#include "../traits.h"

// Programs have their own uses for these names, so each header brings its own into `metal`.
namespace __iron::tensors {

using metal::array;

constexpr size_t dynamic_extent = ~0ul;

template <class T>
constexpr T dynamic_length_v = T(dynamic_extent);

template <class Index, size_t... Sizes>
class extents {
 public:
  using index_type = Index;
  using size_type = metal::make_unsigned_t<Index>;
  using rank_type = size_t;

  static constexpr size_t rank() { return sizeof...(Sizes); }
  static constexpr size_t rank_dynamic() { return (0 + ... + (Sizes == dynamic_extent)); }

  static constexpr size_t static_extent(size_t axis) {
    size_t found = 0, place = 0;
    ((found = place++ == axis ? Sizes : found), ...);
    return found;
  }

  constexpr extents() = default;

  // It takes every size, or only those that are dynamic.
  template <class... Given,
            enable_if_t<sizeof...(Given) != 0 && (__is_convertible(Given, Index) && ...), int> = 0>
  constexpr explicit extents(Given... given)
      : extents(array<Index, sizeof...(Given)>{Index(given)...}) {}

  template <class Other, size_t N>
  constexpr extents(const array<Other, N>& given) {
    static_assert(N == rank() || N == rank_dynamic(),
                  "extents take every size, or every dynamic one");
    size_t axis = 0, next = 0;
    ((sizes_[axis++] =
          N == rank() || Sizes == dynamic_extent ? Index(given[next++]) : Index(Sizes)),
     ...);
  }

  template <class Other, size_t... Others>
  constexpr extents(const extents<Other, Others...>& other) {
    static_assert(((Sizes == Others || Sizes == dynamic_extent || Others == dynamic_extent) && ...),
                  "these extents differ");
    size_t axis = 0;
    ((void(Sizes), sizes_[axis] = other.extent(axis), ++axis), ...);
  }

  constexpr Index extent(size_t axis) const {
    return static_extent(axis) == dynamic_extent ? sizes_[axis] : Index(static_extent(axis));
  }

 private:
  Index sizes_[rank() ? rank() : 1] = {};
};

template <class Index, int... Axis>
extents<Index, (void(Axis), dynamic_extent)...> all_dynamic(indices<Axis...>);

template <class Index, size_t Rank>
using dextents = decltype(tensors::all_dynamic<Index>(indices_below<Rank>()));

}  // namespace __iron::tensors

// What the front end makes of the subscript in `t[i, j]`. To all but a tensor, it is the last.
template <class Last, size_t N>
struct __iron_subscripts : metal::array<long, N> {
  constexpr operator Last() const { return Last(this->back()); }
};

template <class... Index>
constexpr auto __iron_subscript(Index... index) {
  return __iron_subscripts<__type_pack_element<sizeof...(Index) - 1, Index...>, sizeof...(Index)>{
      {{long(index)...}}};
}
