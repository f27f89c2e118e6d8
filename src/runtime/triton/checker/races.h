// What each program has done to each element, and which of those accesses nothing orders.
#pragma once

#include <deque>
#include <optional>

#include "runtime/cuda_sim/history.h"
#include "runtime/triton/checker/program.h"

namespace iron::device::triton_checker {

using cuda_sim::Use;

/// In the clocks, a program is a cluster with this one actor
inline constexpr cuda_sim::Actor only_actor = 0;

struct Access {
  std::uint32_t program;
  cuda_sim::Time time;
  std::uint32_t step;
  Use use;

  friend bool operator==(const Access&, const Access&) = default;
};

/// Elements that have had the same accesses share one list of them, so most of a tile's elements
/// need only be compared with their neighbour.
class Races {
 public:
  using NodeId = std::uint32_t;  ///< 0 is the empty list.

  struct Cell {
    NodeId write;
    NodeId others;  ///< All else since the last write that changed it. A write here was repeated.

    friend bool operator==(const Cell&, const Cell&) = default;
  };

  /// What an access did to an element. It does the same to the next, if that was alike.
  struct Change {
    Cell before = {~NodeId{0}, 0};
    Cell after = {};
    bool repeats = false;
    const Access* rival = nullptr;
  };

  /// `granule` is the size of the smallest element. Without fences, nothing orders two programs.
  Races(std::size_t granule, std::size_t steps, bool has_fences);

  /// Add an access to one element, and return an earlier one that it races with
  ///
  /// A write `repeats` if the element has that value already. After another write, that changes
  /// nothing whenever it comes, and so races with nothing.
  [[gnu::always_inline]] const Access* add(const Program& program, const Access& access,
                                           std::uintptr_t address, std::size_t bytes, bool repeats,
                                           Change& last) {
    const Access* rival = nullptr;
    Cell* first = &cell_at(address);
    // Few writes follow another, and for the rest it would only spoil the reuse of `last`.
    repeats = repeats && first->write != 0;
    for (Cell& cell : std::span(first, bytes >> granule_bits_)) {
      if (cell != last.before || repeats != last.repeats)
        last = change_for(program, access, cell, repeats);
      cell = last.after;
      if (last.rival != nullptr) rival = last.rival;
    }
    return rival;
  }

  /// Let what came before a fence of the program's be acquired through an element
  void release(const Program& program, std::uintptr_t address);

  /// Add what has been released through an element
  void observe(std::uintptr_t address, cuda_sim::Knowledge& knowledge) const;

  /// Let a volatile load acquire, even from a plain store
  void synchronize(Program& program, std::uintptr_t address);

 private:
  static constexpr unsigned page_bits = 12;

  struct Node {
    Access access;
    NodeId next;
    unsigned uses;  // A bit for each `Use` from here on.
  };

  Cell& cell_at(std::uintptr_t address) {
    const std::uintptr_t number = address >> granule_bits_;
    if (number >> page_bits != page_number_) turn_to(number >> page_bits);
    return page_[number % (1U << page_bits)];
  }

  void turn_to(std::uintptr_t page_number);
  Change change_for(const Program& program, const Access& access, Cell cell, bool repeats);
  const Access* find_unordered(const Program& program, NodeId list, unsigned uses) const;
  bool follows_write(const Program& program, Cell cell) const;
  NodeId prepend(const Access& access, NodeId list);

  unsigned granule_bits_;
  bool has_fences_;
  std::deque<Node> nodes_;
  std::vector<NodeId> latest_;  // By step.
  std::unordered_map<std::uintptr_t, std::vector<Cell>> pages_;
  std::uintptr_t page_number_ = ~std::uintptr_t{0};
  Cell* page_ = nullptr;
  std::unordered_map<std::uintptr_t, cuda_sim::ReleaseLog> logs_;
  std::deque<cuda_sim::ReleaseLog> plain_logs_;
};

}  // namespace iron::device::triton_checker
