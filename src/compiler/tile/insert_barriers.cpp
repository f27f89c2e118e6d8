#include "compiler/tile/insert_barriers.h"

#include "compiler/ir/rewriter.h"
#include "compiler/ir/walk.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

class Orderer : public Rewriter {
 public:
  explicit Orderer(const Function& function)
      : Rewriter(function), contended_(find_contended_arrays(function)) {}

 protected:
  void rewrite(const Op& op) override {
    const Form form = form_of(op.code);
    const bool races =
        (form == Form::tile_load || form == Form::tile_store) && contended_[op.array()];
    const auto& before = current_block().ops;
    if (races && (before.empty() || before.back().code != Opcode::barrier)) effect(Opcode::barrier);
    copy(op);
    if (races) effect(Opcode::barrier);
  }

 private:
  std::vector<bool> contended_;
};

}  // namespace

std::vector<bool> find_contended_arrays(const Function& function) {
  // With a fence, another group may be the one that accesses the array.
  const bool fences = any_op(function.body, [](const Op& op) { return op.code == Opcode::fence; });
  std::vector<unsigned> accesses(function.values.size(), fences ? 1 : 0);
  std::vector<bool> contended(function.values.size());
  const auto count = [&](const Op& op) {
    if (reads_memory(op.code) || writes_memory(op.code)) ++accesses[op.array()];
  };
  walk(function.body, [&](const Op& op) {
    count(op);
    if (is_loop(op.code)) walk(op, count);
  });
  walk(function.body, [&](const Op& op) {
    if (writes_memory(op.code) && accesses[op.array()] > 1) contended[op.array()] = true;
  });
  return contended;
}

Function insert_barriers(const Function& function) { return Orderer(function).run(); }

}  // namespace iron::passes::tiles
