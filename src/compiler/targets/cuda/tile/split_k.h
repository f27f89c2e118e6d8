// Sharing the rounds of one group's loop among several real groups.
#pragma once

#include <optional>
#include <string>

#include "compiler/tile/machine.h"

namespace iron::passes::tiles {

/// The most real groups that share one loop, if the compiler chooses how many, and for stream-K
inline constexpr unsigned max_automatic_parts = 32;
inline constexpr unsigned max_streamed_parts = 16;

/// More parts than this are added up in two stages, the first of which has teams of a few
inline constexpr unsigned max_parts_without_teams = 7;
inline constexpr unsigned team_size = 4;

/// A kernel's loop of products, if all that its rounds pass on is sums
struct SplitLoop {
  const ir::Op* loop = nullptr;
  std::string obstacle = {};  ///< Why there is none
};

SplitLoop find_split_loop(const ir::Function& function);

/// Return the parts, up to `room`, in which a loop of so many rounds ends soonest. It is 1 unless
/// that gains enough, in a kernel that has `waves` whole ones before it.
Integer choose_parts(const ir::Function& function, const ir::Op& loop, Integer rounds,
                     Integer waves, Integer room);

/// What a loop does in each round, and the words of its sums
struct RoundWork {
  std::size_t multiplies;  ///< Of 16-bit elements, or as many as take that long
  std::size_t loaded_bytes;
  std::size_t saved_words;
};

/// Do as `choose_parts` does, with numbers that are known
unsigned parts_for(const RoundWork& work, std::size_t rounds, std::size_t waves, std::size_t room);

/// Whether `choose_parts` might return more than 1, in few enough ops for the host to run
Integer may_choose_parts(const ir::Function& function, const ir::Op& loop, Integer rounds,
                         Integer waves, Integer room);

/// Return the words that a real group saves of the loop's sums
std::size_t saved_words(const ir::Function& function, const ir::Op& loop);

/// A real group's part in one of the author's
struct Part {
  Integer count;  ///< Of the parts
  Integer place;  ///< Among them
  Integer
      first_slot;  ///< Where the first part saves its sums. The others' follow, `slot_step` apart.
  Integer slot_step;
};

/// Save this part's sums, and if it is the last to end, add up all of them in a fixed order. No
/// group waits for another. Returns whether this is the last, and then the sums.
ir::Values combine_parts(const Part& part, const ir::Values& sums);

}  // namespace iron::passes::tiles
