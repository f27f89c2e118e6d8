#include "compiler/ir/verify.h"

#include "compiler/ir/builder.h"
#include "tests/support/expect.h"

namespace iron::testing {
namespace {

using namespace ir;

constexpr ValueId tensor = 0;

::testing::AssertionResult breaks(std::string_view rule,
                                  const std::function<void(Builder&)>& build) {
  Builder builder({"broken", {"author.cpp", 7}, {{"t", f32}}, false, {}}, {{f32, Space::device}});
  build(builder);
  const Function function = builder.finish();
  return fails(Error::Kind::internal, [&] { verify(function, "some_pass"); },
               {"after some_pass, broken", "author.cpp:7", rule});
}

TEST(Verifier, ChecksScopes) {
  EXPECT_TRUE(breaks("only after its definition",
                     [](Builder& b) { b.apply(Opcode::neg, {b.new_value({f32})}); }));
  EXPECT_TRUE(breaks("within its block", [](Builder& b) {
    ValueId inner = 0;
    b.if_else(b.constant(boolean, 1), [&] {
      inner = b.read(tensor);
      return Values();
    });
    b.write(tensor, inner);
  }));
  EXPECT_TRUE(breaks("defined once", [](Builder& b) {
    b.append({.code = Opcode::lane_id, .results = {b.position(Opcode::lane_id)}});
  }));
  EXPECT_TRUE(breaks("inside a loop", [](Builder& b) { b.effect(Opcode::break_loop); }));
}

TEST(Verifier, ChecksTypes) {
  EXPECT_TRUE(breaks("one dtype", [](Builder& b) {
    b.apply(Opcode::add, {b.constant(f32, 0), b.constant(u32, 0)});
  }));
  EXPECT_TRUE(breaks("a dtype that it takes",
                     [](Builder& b) { b.apply(Opcode::exp, {b.constant(u32, 0)}); }));
  EXPECT_TRUE(breaks("the operands that its form gives",
                     [](Builder& b) { b.apply(Opcode::add, {b.constant(u32, 0)}); }));
  EXPECT_TRUE(
      breaks("writes the array's dtype", [](Builder& b) { b.write(tensor, b.constant(f16, 0)); }));
  EXPECT_TRUE(breaks("its index", [](Builder& b) { b.load(tensor, b.constant(f32, 0)); }));
  EXPECT_TRUE(breaks("keeps the size", [](Builder& b) { b.bit_cast(b.constant(f32, 0), u16); }));
  EXPECT_TRUE(breaks("yields its results", [](Builder& b) {
    b.if_else(b.constant(boolean, 1), [&] { return Values{b.read(tensor)}; });
  }));
  EXPECT_TRUE(breaks("keeps its dtype", [](Builder& b) {
    b.loop({b.constant(u32, 0)}, [&](const Values& /*carried*/) {
      return Values{b.read(tensor), b.constant(boolean, 0)};
    });
  }));
}

}  // namespace
}  // namespace iron::testing
