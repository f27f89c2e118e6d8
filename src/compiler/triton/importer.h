// What the rules for TTIR's ops share.
#pragma once

#include <functional>
#include <unordered_map>

#include "compiler/ir/builder.h"
#include "compiler/triton/import.h"

namespace iron::triton {

using ir::Opcode;
using ir::Sides;
using ir::ValueId;
using ir::Values;

/// Pointers are indices into one tensor: a part that all share, and an offset for each
struct Pointer {
  std::size_t argument;  ///< Or `any_memory`
  DType dtype;           ///< What they point to, and count in
  ValueId base;          ///< A plain i64
};

/// A scalar or a tensor of TTIR. Its repeats along an axis are not made until something needs them.
struct Value {
  ValueId id = 0;                       ///< A tile, or a plain value. For pointers, their offsets.
  Sides sides = {};                     ///< As its type has them
  Sides own = {};                       ///< As `id` has them, with 1 where it repeats
  std::optional<Pointer> pointer = {};  ///< Its offsets are then a tile of i64, or the constant 0
};

/// One of the values that a branch, a loop or a block receives
using Meeting = std::pair<const void*, std::size_t>;

/// What the start of a kernel depends on, and only the rest of it shows
struct Needs {
  std::vector<Binding> bindings;
  std::set<std::size_t> written;
  std::set<std::size_t> polled;  ///< Those that a volatile load reads
  std::set<Meeting> mixed_tensors;
  std::set<Meeting> mixed_offsets;
  std::set<const Operation*> used_atomics;

  /// Whether pointers into `any_memory` count in bytes, as the kernel may see all of an address
  bool exact_addresses = false;

  friend bool operator==(const Needs&, const Needs&) = default;
};

/// Return the shape of the tile that holds a tensor. One of more axes than a tile has is a vector.
ir::Shape shape_of(const Sides& sides, SourceLine line);

/// Return the greater of each side
Sides common_sides(const Sides& a, const Sides& b);

class Importer : public ir::Builder {
 public:
  using Elementwise = std::function<ValueId(const Values&)>;

  Importer(const Module& module, const ImportOptions& options, Needs& needs,
           const ir::Signature& signature, const std::vector<ir::Type>& types)
      : Builder(signature, types), module_(&module), options_(&options), needs_(&needs) {}

  const Module& module() const { return *module_; }
  const ImportOptions& options() const { return *options_; }
  Needs& needs() const { return *needs_; }

  /// Return the parameter with this binding, or a stand-in until the next attempt has it
  ValueId parameter(const Binding& binding);

  // Each of these throws an `Error` for an op that lacks the operand, or has another kind.
  Value named(const Operation& op, const std::string& name);
  Value operand(const Operation& op, std::size_t place);
  Value number(const Operation& op, std::size_t place);
  Value pointer(const Operation& op, std::size_t place);
  ValueId scalar(const Operation& op, std::size_t place);
  ValueId condition(const Operation& op);
  std::vector<Value> operands(const Operation& op, std::size_t first = 0);

  /// Give values to an op's results, or to the arguments of one of its blocks
  void define(const Operation& op, const std::vector<Value>& values);
  void define(const Operation& op, const std::vector<std::string>& names,
              const std::vector<Value>& values);

  /// Return a tensor that is made of a tile of these sides, or of a plain value
  Value tensor(ValueId id, const Sides& sides, const Sides& own);
  Value tensor(ValueId id, const Sides& sides) { return tensor(id, sides, sides); }

  /// Return a value as a tile with these sides, or as it is if it has none
  ValueId spread(const Value& value, const Sides& own);
  ValueId whole(const Value& value) { return spread(value, value.sides); }

  /// Return values of one type's sides in forms that broadcast together, and the sides of that
  std::pair<Values, Sides> aligned(const Operation& op, const std::vector<Value>& values);

  /// Compute on such values, only as often as they differ
  Value map(const Operation& op, const std::vector<Value>& values, const Elementwise& compute);

  /// Do that with all of an op's `count` operands, and define its result
  void map_operands(const Operation& op, std::size_t count, const Elementwise& compute);

  /// Return the one element of a tile as a plain value
  ValueId only_element(ValueId tile);

  /// Return whether any element of a boolean is true, as a plain value
  ValueId holds_anywhere(ValueId condition);

  /// Import all but the op that ends a block, and return that one, or null
  const Operation* import_block(const Block& block);

  /// The same, but `import_one` takes the place of `import_operation`
  const Operation* import_block(const Block& block,
                                const std::function<void(const Operation&)>& import_one);
  void import_operation(const Operation& op);

  /// Call `body` with no names defined, as a function's is
  void in_own_scope(const Operation& call, const std::function<void()>& body);

 private:
  struct Definition {
    Value value;
    const Operation* op;
  };

  const Module* module_;
  const ImportOptions* options_;
  Needs* needs_;
  std::unordered_map<std::string, Definition> names_;
  std::size_t imported_ops_ = 0;
  unsigned calls_ = 0;
};

/// Adds what an op does to the importer, and defines its results
using Rule = std::function<void(Importer&, const Operation&)>;
using Rules = std::unordered_map<std::string_view, Rule>;

// Each file has the rules for some ops.
Rules arithmetic_rules();
Rules conversion_rules();
Rules libdevice_rules();
Rules shape_rules();
Rules reduction_rules();
Rules product_rules();
Rules mapping_rules();
Rules pointer_rules();
Rules access_rules();
Rules atomic_rules();
Rules control_rules();
Rules debug_rules();

/// Import the kernel's own function
void import_entry(Importer& in, const Operation& kernel);

}  // namespace iron::triton
