// Loops over the elements of tiles, and the code for one element.
#pragma once

#include <map>
#include <tuple>

#include "compiler/ir/rewriter.h"
#include "compiler/ir/shapes/index_map.h"
#include "compiler/ir/tiles.h"
#include "compiler/scalar/simplifier.h"
#include "compiler/targets/cpu/tile/fusion.h"

namespace iron::passes::cpu_tiles {

/// The part of the lowering that does element-wise work. A stored tile is mapped to its array.
class ElementRewriter : public ir::Rewriter {
 protected:
  /// Two u64 coordinates in a tile
  struct Place {
    ir::ValueId row;
    ir::ValueId column;
  };
  using Visit = std::function<void(Place)>;

  explicit ElementRewriter(const ir::Function& function);

  const Fusion& fusion() const { return fusion_; }

  /// Add a loop that visits rows `first` up to `end` of a shape, a vector of elements at a time.
  /// `accesses` are the ops inside it that have a window.
  void for_each_place(ir::Shape shape, ir::ValueId first, ir::ValueId end,
                      const std::vector<const ir::Op*>& accesses, const Visit& visit);
  /// Do so for all rows, in no fixed order
  void for_each_place(ir::Shape shape, const std::vector<const ir::Op*>& accesses,
                      const Visit& visit);

  /// Return the ops with a window among an op and what is fused into it, or into one value
  std::vector<const ir::Op*> accesses_of(const ir::Op& op) const;
  std::vector<const ir::Op*> accesses_of(ir::ValueId tile) const;

  /// Return the array, index and row stride of the memory that a fused tile's row is loaded from,
  /// or nothing if that is not a run of consecutive elements
  ir::Values origin_of(ir::ValueId tile, ir::ValueId row);

  /// Return whether a tile's rows up to `end` are inside its view, with consecutive elements in
  /// each
  ir::ValueId is_plain(const ir::Op& access, ir::ValueId end);

  /// Return how many of a tile's first rows hold all that are inside a source window
  ir::ValueId rows_inside(const ir::Window& window, std::uint32_t height);

  /// Return an element of a source tile, or a source scalar
  ir::ValueId element(ir::ValueId tile, Place place);
  /// Return an element of an op's result, whether or not that is stored
  ir::ValueId compute(const ir::Op& op, Place place);
  /// Return the element of a stored tile that a map takes a place in a shape to
  ir::ValueId element_through(ir::ValueId tile, const ir::IndexMap& map, ir::Shape shape,
                              Place place);
  /// Do one element's share of a store, a scatter or an atomic
  void perform(const ir::Op& op, Place place);

  /// Access consecutive elements of a tile's array, which keeps a boolean as a u32
  ir::Values get(ir::ValueId array, ir::ValueId index, DType dtype, std::size_t count = 1);
  void put(ir::ValueId array, ir::ValueId index, ir::Values values);

  ir::ValueId number(std::uint64_t value) { return constant(u64, value); }
  ir::ValueId make(ir::Opcode code, ir::ValueId a, ir::ValueId b);
  /// Return `row * pitch + column`
  ir::ValueId offset(Place place, std::uint64_t pitch);

 private:
  ir::ValueId converted(ir::ValueId value, DType to);
  ir::ValueId is_inside(const ir::Op& access, Place place);
  ir::ValueId index_of(const ir::Op& access, Place place);
  void fetch_ahead(const ir::Op& access, Place place);
  ir::ValueId load_where(ir::ValueId condition, const ir::Op& op, ir::ValueId index, Place place);

  Fusion fusion_;
  Simplifier simplifier_;
  std::map<std::tuple<ir::ValueId, ir::ValueId, ir::ValueId>, ir::ValueId> elements_;
  bool windows_are_plain_ = false;
};

}  // namespace iron::passes::cpu_tiles
