#include <llvm/ADT/StringSet.h>
#include <llvm/ADT/StringSwitch.h>

#include "metal/frontend/dialect/dialect.h"
#include "support/text.h"

namespace iron::metal {
namespace {

namespace tok = clang::tok;

unsigned first_version_with(std::string_view word) {
  return llvm::StringSwitch<unsigned>(word)
      .Cases({"simdgroup_matrix", "simdgroup_float8x8", "simdgroup_half8x8"}, 230)
      .Case("atomic_float", 300)
      .Cases({"bfloat", "bfloat2", "bfloat3", "bfloat4", "simdgroup_bfloat8x8"}, 310)
      .Cases({"atomic_thread_fence", "memory_coherence_device", "os_log", "os_log_default"}, 320)
      .Cases({"required_threads_per_threadgroup", "dextents", "matmul2d"}, 400)
      .Default(0);
}

}  // namespace

void refuse_missing_words(const Tokens& tokens, unsigned version) {
  llvm::StringSet<> own_types;  // A program may define what its version lacks.
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (!tokens.is_metal(i)) continue;
    if (tokens.is(i, tok::kw_struct, tok::kw_class, tok::kw_using))
      own_types.insert(tokens.word(i + 1));
    const bool is_lacking =
        tokens.is(i, tok::kw_double, tok::kw_goto, tok::kw_new, tok::kw_virtual, tok::kw_asm,
                  tok::kw_thread_local, tok::kw_dynamic_cast, tok::kw_typeid, tok::kw_throw,
                  tok::kw_try, tok::kw___int128) ||
        (tokens.is(i, tok::kw_delete) && !tokens.is(i - 1, tok::equal));
    if (is_lacking) tokens.refuse(i, formatted("'{}' is not supported in Metal", tokens.word(i)));
    if (tokens.is(i, tok::kw_long) && tokens.is(i + 1, tok::kw_long))
      tokens.refuse(i, "'long long' is not supported in Metal, whose 'long' has 64 bits");
    if (const unsigned first = first_version_with(tokens.word(i));
        version < first && !own_types.contains(tokens.word(i)))
      tokens.refuse(i, formatted("'{}' needs Metal {}.{} or later", tokens.word(i), first / 100,
                                 first / 10 % 10));
  }
}

}  // namespace iron::metal
