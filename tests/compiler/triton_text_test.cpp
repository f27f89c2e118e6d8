// Text that Triton would never print, and the importer's limits.
#include <gtest/gtest.h>

#include "compiler/triton/import.h"
#include "compiler/triton/syntax/parse.h"
#include "support/errors.h"

namespace iron::triton {
namespace {

std::string refusal_of_text(const std::string& text) {
  try {
    import_kernel(parse(text), {});
    return "it was taken";
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), Error::Kind::usage) << error.what();
    return error.what();
  }
}

std::string ttir_with(const std::string& body, const std::string& functions = "") {
  return "module {\ntt.func public @k(%x: !tt.ptr<f32>, %n: i32, %c: i1) {\n" + body +
         "\ntt.return\n}\n" + functions + "}\n";
}

std::string numbered_lines(std::size_t count, std::string_view pattern) {
  std::string text;
  for (std::size_t k = 0; k < count; ++k) {
    text += replace_all(replace_all(std::string(pattern), "<k>", std::to_string(k)), "<next>",
                        std::to_string(k + 1));
  }
  return text;
}

void expect_text_refused(const std::string& text, std::string_view words) {
  const std::string refusal = refusal_of_text(text);
  EXPECT_NE(refusal.find(words), std::string::npos) << refusal;
}

TEST(TritonText, NamesTheLineOfMalformedText) {
  EXPECT_EQ(refusal_of_text(ttir_with("")), "it was taken");
  expect_text_refused("", "expected one module");
  expect_text_refused("module {\ntt.func @k() {\n", "line 3 of the TTIR: a region has no closing");
  expect_text_refused("module {\n}\n", "needs one public function, and has 0");
  expect_text_refused(ttir_with("tt.print \"abc"), "line 3 of the TTIR: a string has no closing");
  expect_text_refused(ttir_with(R"(tt.print "\q")"), "two hexadecimal digits");
  expect_text_refused(ttir_with("tt.store \x01"), "the character 0x1 has no place here");
  expect_text_refused(ttir_with("%a = tt.splat %n : i32 -> tensor<4xi32"), "the line ends before");
}

TEST(TritonText, NamesTheOpThatBreaksARule) {
  expect_text_refused(ttir_with("tt.unheard_of"), "TTIR:3: tt.unheard_of is not supported");
  expect_text_refused(ttir_with("tt.store %x, %v loc(\"a.py\":7:1)"), "a.py:7: tt.store uses %v");
  expect_text_refused(ttir_with("%v = tt.load %n"), "tt.load needs a pointer");
  expect_text_refused(ttir_with("%v = arith.addi %n"), "takes 2 operands");
  expect_text_refused(ttir_with("%v:2 = arith.addi %n, %n"), "has 2 names for 1 value");
  expect_text_refused(ttir_with("cf.br ^a\n^a:\ncf.br ^a\n^b:"), "branch in a cycle");
  expect_text_refused(ttir_with("scf.if %c {\n%v = arith.addi %n, %n\n}\n%w = arith.addi %v, %n"),
                      "TTIR:6");
}

TEST(TritonText, RefusesWhatIsPastALimit) {
  expect_text_refused(std::string(max_text_bytes + 1, ' '), "may have up to 67108864 bytes");
  expect_text_refused(ttir_with(numbered_lines(200, "scf.if %c {\n")), "nest more than 100 deep");
  expect_text_refused(ttir_with("%v:99999999999 = tt.call @f()"), "at most 1024 results");
  expect_text_refused(ttir_with("%v = tt.splat %n : i32 -> tensor<65536x65536xi32>"),
                      "which Iron does not support");
  expect_text_refused(ttir_with("tt.call @k(%x, %n, %c)"), "nests calls more than 32 deep");
  expect_text_refused(ttir_with(numbered_lines(2001, "cf.br ^b<k>\n^b<k>:\n")),
                      "more than 2000 blocks");
  expect_text_refused(
      "module {\ntt.func public @k(" + numbered_lines(400, "%a<k>: i32, ") + ") {\ntt.return\n}\n}",
      "at most 320 parameters");
}

TEST(TritonText, RefusesAShortTextThatStandsForMuch) {
  expect_text_refused(ttir_with("tt.store " + numbered_lines(20000, "i1 ")),
                      "at most 16384 tokens");
  expect_text_refused(ttir_with("%" + std::string(999, 'v') + ":1000 = f"), "at most 16384 tokens");
  expect_text_refused(ttir_with("", numbered_lines(1024, "tt.func private @f<k>()\n")),
                      "at most 1024 functions");
  expect_text_refused(ttir_with(numbered_lines(300, "cf.br ^b<k>\n^b<k>:\n")),
                      "nest more than 200 deep");
}

TEST(TritonText, RefusesCallsThatMultiply) {
  const std::string functions =
      numbered_lines(
          30, "tt.func private @f<k>() {\ntt.call @f<next>()\ntt.call @f<next>()\ntt.return\n}\n") +
      "tt.func private @f30() {\ntt.return\n}\n";
  expect_text_refused(ttir_with("tt.call @f0()", functions), "past the limit of 262144 ops");
}

}  // namespace
}  // namespace iron::triton
