// Describing a view to TMA.
#pragma once

#include "compiler/ir/tiles.h"
#include "compiler/scalar/integer.h"

namespace iron::passes::tiles {

/// Which of a view's sizes the host can work out from the kernel's scalars
struct KnownSizes {
  bool rows = false;
  bool columns = false;
  bool row_stride = false;
  ir::Attributes assumed = {};  ///< Only those that `assume-alignment` sets

  bool operator==(const KnownSizes&) const = default;

  static KnownSizes of(const ir::Function& function, const std::vector<const ir::Op*>& definitions,
                       const ir::Op& access);
};

class TmaView {
 public:
  /// `box` is what one copy moves
  TmaView(ir::Builder& builder, const ir::Window& window, KnownSizes known, ir::Shape box);

  /// Whether TMA can load a tile at this place. It fills in zeros past an edge that the host knows.
  Integer can_load(Integer row, Integer column, ir::Shape shape) const;
  Integer can_store(Integer row, Integer column, ir::Shape shape) const;

  /// Return the first operands of a copy
  ir::Values operands(Integer row, Integer column) const;

 private:
  Integer of(ir::ValueId value) const { return {*builder_, value}; }

  ir::Builder* builder_;
  ir::Window window_;
  KnownSizes known_;
  unsigned chunk_;
  ir::ValueId map_;
};

}  // namespace iron::passes::tiles
