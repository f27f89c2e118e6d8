// Tiles: blocks of values that a whole group owns. docs/guides/tiles.md is their manual.
#pragma once

#include <iron/detail/trace_tiles.h>
#include <iron/dsl/math.h>

#include <concepts>

namespace iron {

/// An argument of dtype `D` beside a tile: another tile, or one value for all of its elements
template <DType D>
class TileOperand {
 public:
  template <class Type>
    requires(std::is_arithmetic_v<Type> || requires { Type::dtype; })
  TileOperand(const Type& argument, SourceLine line = here())
      : handle_(detail::operand<D>(argument, line)) {}

  operator detail::Handle() const { return handle_; }

 private:
  detail::Handle handle_;
};

/// A variable that holds a block of values, with one to four axes, once for the whole group
///
/// It behaves as a `Value` does, element by element. Operands broadcast as NumPy's do, and so does
/// a `Value`, which must be the same in every thread.
///
/// ```cpp
/// IRON_KERNEL(gram, Tensor<T> a, Tensor<f32> out, Scalar<u32> k) {
///   Tile<f32> sum({64, 64});
///   for (const auto i : range(0, k, 32)) {
///     const Tile<T> part = load(View(a, 64, k)(0, i), {64, 32});
///     sum += dot(part, transpose(part));
///   }
///   store(View(out, 64, 64)(0, 0), sum);
/// }
/// ```
template <DType D>
class Tile : public tile_ops::FoundBy {
 public:
  static constexpr DType dtype = D;

  /// Start with every element at 0, or at `fill`, which may also be a tile to broadcast
  explicit Tile(const TileShape& shape, SourceLine line = here())
      : Tile(shape, TileOperand<D>(0, line)) {}
  explicit Tile(const TileShape& shape, TileOperand<D> fill)
      : Tile(detail::broadcast(fill, shape)) {}
  Tile(const Tile& other, SourceLine line = here()) : Tile(other.snapshot(line)) {}
  template <std::same_as<detail::Handle> Handle>
  explicit Tile(Handle initial) : variable_(detail::declare(initial)) {}
  ~Tile() = default;

  // The first explains a mistake. The second keeps two sides in braces from being taken for that.
  template <std::integral Rows, std::same_as<Rows> Columns>
  explicit Tile(Rows /*rows*/, Columns /*columns*/) : variable_() {
    static_assert(detail::misused<D>,
                  "iron: a tile's sides go in braces: Tile<D>({rows, columns})");
  }
  template <std::integral Side, std::size_t Rank>
    requires(Rank == 2)
  explicit Tile(const Side (&sides)[Rank], SourceLine line = here())  // NOLINT(*-avoid-c-arrays)
      : Tile(TileShape(sides[0], sides[1]), line) {}

  // A tile keeps its shape: what is assigned must have that shape, or broadcast to it.
  // NOLINTBEGIN(misc-unconventional-assign-operator,performance-unnecessary-value-param)
  void operator=(Tile other) & { detail::assign(variable_, other.snapshot(other.variable_.line)); }
  template <class Fill>
    requires(std::is_arithmetic_v<Fill> || Traced<Fill> || (Tiled<Fill> && Fill::dtype != D))
  void operator=(const Fill& fill) & {
    detail::assign(variable_, detail::operand<D>(fill, variable_.line));
  }
  // NOLINTEND(misc-unconventional-assign-operator,performance-unnecessary-value-param)

  TileShape shape() const { return detail::shape_of(variable_); }
  std::size_t rows() const { return shape().rows; }
  std::size_t columns() const { return shape().columns; }

  /// Return what it holds now. A later assignment does not change the result.
  detail::Handle snapshot(SourceLine line) const { return detail::read(variable_, line); }

  explicit operator bool() const {
    static_assert(detail::misused<D>, "iron: a tile cannot drive a branch: use select(...)");
    return false;
  }

  IRON_DETAIL_OPERATORS(Tile, TileOperand)

 protected:
  using Argument = TileOperand<D>;
  detail::Handle variable() const { return variable_; }

 private:
  detail::Handle variable_;
};

IRON_DETAIL_REFUSE_MIXED(Tile)

/// Return the column 0, 1, ... `rows - 1`
inline Tile<u32> row_indices(std::size_t rows, SourceLine line = here()) {
  return Tile<u32>(detail::tile_indices({rows, 1}, line));
}

/// Return the row 0, 1, ... `columns - 1`
inline Tile<u32> column_indices(std::size_t columns, SourceLine line = here()) {
  return Tile<u32>(detail::tile_indices({1, columns}, line));
}

template <DType To, Tiled From>
Tile<To> cast(const From& tile, SourceLine line = here()) {
  return Tile<To>(detail::convert("cast", To, tile.snapshot(line)));
}

/// Reinterpret the bits of a tile. To or from a narrower dtype, the last side changes: each word
/// becomes its parts, low bits first.
template <DType To, DType From>
Tile<To> bit_cast(const Tile<From>& tile, SourceLine line = here()) {
  static_assert(To != boolean && From != boolean, "iron: bit_cast needs numbers: use cast");
  const detail::Handle bits = tile.snapshot(line);
  return Tile<To>(bits_of(To) == bits_of(From) ? detail::convert("bit_cast", To, bits)
                                               : detail::repack(bits, To));
}

/// Return `a` where the condition holds and `b` elsewhere
template <class A, class B, DType D = detail::common_dtype<A, B>()>
auto select(const Tile<boolean>& condition, const A& a, const B& b, SourceLine line = here()) {
  return detail::Result<D, Tile<D>, A, B>(detail::apply("select", condition.snapshot(line),
                                                        detail::operand<D>(a, line),
                                                        detail::operand<D>(b, line)));
}

/// Swap the last two axes
template <Tiled X>
X transpose(const X& tile, SourceLine line = here()) {
  return X(detail::transpose(tile.snapshot(line)));
}

}  // namespace iron
