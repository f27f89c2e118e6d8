#pragma once

#include "compiler/emit/printer.h"
#include "compiler/ir/uniformity.h"

namespace iron::emit {

/// Prints the code of several threads at once, as the lanes of CPU vectors
///
/// A varying value is a vector. A linear one, uniform or not, is the scalar of lane 0, and is
/// widened where a vector is needed. A divergent branch or loop narrows a bit mask of active lanes.
class LanePrinter : public Printer {
 protected:
  LanePrinter(const ir::Function& function, const Options& options);

  void print_op(const ir::Op& op) override;
  void print_special(const ir::Op& op) override;
  Expression expression(const ir::Op& op) override;
  std::string function_name(ir::Opcode code, DType dtype) const override;
  std::string type_of(ir::ValueId value) const override;
  Expression converted_for(ir::ValueId destination, ir::ValueId source) const override;

  bool is_vector(ir::ValueId value) const;
  const ir::Uniformity& uniformity() const { return uniformity_; }
  Expression as_vector(ir::ValueId id) const;
  void set_mask(std::string mask) { mask_ = std::move(mask); }

 private:
  Expression vector_expression(const ir::Op& op) const;
  Expression vector_operation(ir::Opcode code, ir::ValueId a, ir::ValueId b) const;
  Expression in_lane(ir::ValueId id) const;
  Expression active_where(const Expression& condition) const;

  void print_divergent_branch(const ir::Op& op);
  void print_divergent_loop(const ir::Op& op);
  void blend_into(Span destinations, Span sources);

  void print_access(const ir::Op& op);
  void print_local_access(const ir::Op& op);
  void print_atomic(const ir::Op& op);

  ir::Uniformity uniformity_;
  std::string mask_;
};

}  // namespace iron::emit
