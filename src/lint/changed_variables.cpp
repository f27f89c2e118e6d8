#include "lint/changed_variables.h"

#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>

#include <span>

#include "lint/traced_blocks.h"

namespace iron::lint {
namespace {

using namespace clang;

// What is `lent` goes to a pointer or a reference, which may set it.
enum class Use : std::uint8_t { declared, read, assigned, updated, lent };

struct Event {
  const ValueDecl* variable;
  const DeclRefExpr* name;
  Use use;

  bool reads() const { return use == Use::read || use == Use::updated; }
  bool changes() const { return use == Use::assigned || use == Use::updated; }
};

struct Block {
  SourceLocation location;
  bool is_loop;
  std::size_t begin;
  std::size_t end;
};

// The uses of a function's scalars, in the order that they are traced.
class Timeline {
 public:
  void add(const Stmt* statement, Use use = Use::lent) {
    if (statement == nullptr) return;
    if (const IfStmt* arms = traced_branch(*statement)) {
      add(cast<ForStmt>(statement)->getInit());
      for (const Stmt* arm : {arms->getThen(), arms->getElse()})
        add_block(*statement, false, {arm});
    } else if (!is_traced_loop(*statement)) {
      add_plain(*statement, use);
    } else if (const auto* loop = dyn_cast<CXXForRangeStmt>(statement)) {
      add(loop->getRangeStmt());
      add_block(*loop, true, {loop->getBody()});
    } else {
      add_block(*statement, true,
                {cast<ForStmt>(statement)->getCond(), cast<ForStmt>(statement)->getBody()});
    }
  }

  std::vector<ChangedVariable> changed_variables() const {
    std::vector<ChangedVariable> found;
    for (const Block& block : blocks_) {
      const auto inside = std::span(events_).first(block.end).subspan(block.begin);
      for (const Event& change : inside) {
        if (!change.changes()) continue;
        const Event* first = first_use(change.variable, inside);
        const Event* next = first_use(change.variable, std::span(events_).subspan(block.end));
        if (first->use == Use::declared) continue;
        const Event* later = block.is_loop && first->reads() ? first : next;
        if (later != nullptr && later->reads())
          found.push_back({change.name, later->name, block.location});
      }
    }
    return found;
  }

 private:
  static const Event* first_use(const ValueDecl* variable, std::span<const Event> events) {
    const auto found = std::ranges::find(events, variable, &Event::variable);
    return found == events.end() ? nullptr : &*found;
  }

  void add_block(const Stmt& whole, bool is_loop, std::initializer_list<const Stmt*> parts) {
    const std::size_t begin = events_.size();
    for (const Stmt* part : parts) add(part);
    blocks_.push_back({whole.getBeginLoc(), is_loop, begin, events_.size()});
  }

  void declare(const VarDecl& variable) {
    events_.push_back({&variable, nullptr, Use::declared});
    if (const auto* parts = dyn_cast<DecompositionDecl>(&variable)) {
      for (const BindingDecl* part : parts->bindings())
        events_.push_back({part, nullptr, Use::declared});
    }
  }

  static Use use_within(const Stmt& statement, Use use) {
    if (isa<ParenExpr>(statement)) return use;
    return isa<ImplicitCastExpr>(statement) ? Use::read : Use::lent;
  }

  void add_plain(const Stmt& statement, Use use) {
    if (const auto* name = dyn_cast<DeclRefExpr>(&statement)) {
      if (name->getType()->isScalarType()) events_.push_back({name->getDecl(), name, use});
    } else if (const auto* set = dyn_cast<BinaryOperator>(&statement);
               set != nullptr && set->isAssignmentOp()) {
      add(set->getRHS());
      add(set->getLHS(), set->isCompoundAssignmentOp() ? Use::updated : Use::assigned);
    } else if (const auto* step = dyn_cast<UnaryOperator>(&statement);
               step != nullptr && step->isIncrementDecrementOp()) {
      add(step->getSubExpr(), Use::updated);
    } else if (const auto* lambda = dyn_cast<LambdaExpr>(&statement)) {
      // Its body runs elsewhere, and is checked as a function.
      for (const Expr* capture : lambda->capture_inits()) add(capture);
    } else if (const auto* group = dyn_cast<DeclStmt>(&statement)) {
      for (const Stmt* initializer : group->children()) add(initializer);
      for (const Decl* declaration : group->decls()) {
        if (const auto* variable = dyn_cast<VarDecl>(declaration)) declare(*variable);
      }
    } else {
      for (const Stmt* child : statement.children()) add(child, use_within(statement, use));
    }
  }

  std::vector<Event> events_;
  std::vector<Block> blocks_;
};

}  // namespace

std::vector<ChangedVariable> find_changed_variables(const Stmt& body) {
  Timeline timeline;
  timeline.add(&body);
  return timeline.changed_variables();
}

}  // namespace iron::lint
