#include "runtime/sim/happens_before/history.h"

namespace iron::device::sim {

std::size_t SparseHistory::find(std::uint64_t key, const Entry* wanted) const {
  std::size_t slot = first_slot(key);
  while (table_[slot] != wanted) slot = next_slot(slot);
  return slot;
}

HistoryBlock& SparseHistory::insert(std::uint64_t key, std::size_t slot) {
  if (2 * used_ >= table_.size()) {
    --shift_;
    table_.assign(2 * table_.size(), nullptr);
    for (std::size_t i = 0; i < used_; ++i) table_[find(entries_[i].key, nullptr)] = &entries_[i];
    slot = find(key, nullptr);
  }
  if (used_ == entries_.size()) entries_.emplace_back();
  Entry& entry = entries_[used_++];
  entry.key = key;
  table_[slot] = &entry;
  return entry.block;
}

void SparseHistory::recycle() {
  for (; used_ > 0; --used_) {
    const Entry& entry = entries_[used_ - 1];
    table_[find(entry.key, &entry)] = nullptr;
  }
}

}  // namespace iron::device::sim
