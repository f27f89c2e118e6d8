#include "runtime/sim/happens_before/footprint.h"

#include <algorithm>
#include <bit>
#include <span>

namespace iron::device::sim {
namespace {

// Returns the entries for the pages that hold any of these bytes.
template <class Pages>
auto pages_in(Pages& pages, std::uintptr_t address, std::uint64_t bytes) {
  struct Range {
    decltype(pages.begin()) first, last;
    auto begin() const { return first; }
    auto end() const { return last; }
  };
  return Range{pages.lower_bound({address - (address % Footprint::page_bytes), plain_read}),
               pages.lower_bound({address + bytes, plain_read})};
}

// Returns a bit for each of the 64 bytes from `start` on that is one of these.
std::uint64_t mask_of(std::uintptr_t start, std::uintptr_t address, std::uint64_t bytes) {
  const std::uintptr_t first = std::max(start, address);
  const std::uintptr_t end = std::min(start + Footprint::word_bits, address + bytes);
  return first < end
             ? ~std::uint64_t{0} >> (Footprint::word_bits - (end - first)) << (first - start)
             : 0;
}

std::optional<std::uintptr_t> first_in_both(std::span<const std::uint64_t> one,
                                            std::span<const std::uint64_t> other,
                                            std::uintptr_t page, std::uintptr_t address,
                                            std::uint64_t bytes) {
  for (std::size_t word = 0; word < one.size(); ++word) {
    const std::uintptr_t start = page + (word * Footprint::word_bits);
    if (const std::uint64_t both = one[word] & other[word] & mask_of(start, address, bytes))
      return start + static_cast<unsigned>(std::countr_zero(both));
  }
  return std::nullopt;
}

}  // namespace

void Footprint::add(std::uintptr_t address, std::uint64_t bytes, Use use, std::uint32_t site) {
  while (bytes > 0 && use != atomic_read) {
    const Key key(address / page_bytes * page_bytes, use);
    auto*& recent = recent_[((address / page_bytes) + use) % recent_.size()];
    if (recent == nullptr || recent->first != key) {
      const auto [place, is_new] = pages_.try_emplace(key);
      if (is_new) place->second.site = site;
      recent = &*place;
    }
    const std::uint64_t count = std::min(bytes, word_bits - (address % word_bits));
    recent->second.bits[address % page_bytes / word_bits] |=
        ~std::uint64_t{0} >> (word_bits - count) << (address % word_bits);
    address += count;
    bytes -= count;
  }
}

void Footprint::merge(const Footprint& other) {
  for (const auto& [key, page] : other.pages_) {
    Page& own = pages_.try_emplace(key, page).first->second;
    std::ranges::transform(own.bits, page.bits, own.bits.begin(), std::bit_or());
  }
}

void Footprint::erase(std::uintptr_t address, std::uint64_t bytes) {
  for (auto& [key, page] : pages_in(pages_, address, bytes)) {
    for (std::size_t word = 0; word < page.bits.size(); ++word)
      page.bits[word] &= ~mask_of(key.first + (word * word_bits), address, bytes);
  }
}

std::optional<std::pair<Footprint::Byte, Footprint::Byte>> Footprint::find_conflict(
    const Footprint& other, std::uintptr_t address, std::uint64_t bytes) const {
  for (const auto& [key, page] : pages_in(pages_, address, bytes)) {
    for (const auto& [rival_key, rival] : pages_in(other.pages_, key.first, page_bytes)) {
      if ((rivals_of(key.second) & rival_key.second) == 0) continue;
      if (const auto byte = first_in_both(page.bits, rival.bits, key.first, address, bytes))
        return {{{*byte, key.second, page.site}, {*byte, rival_key.second, rival.site}}};
    }
  }
  return std::nullopt;
}

std::optional<Footprint::Byte> Footprint::find(std::uintptr_t address, std::uint64_t bytes,
                                               unsigned uses) const {
  for (const auto& [key, page] : pages_in(pages_, address, bytes)) {
    if ((key.second & uses) == 0) continue;
    if (const auto byte = first_in_both(page.bits, page.bits, key.first, address, bytes))
      return Byte{*byte, key.second, page.site};
  }
  return std::nullopt;
}

std::map<std::uintptr_t, unsigned> Footprint::pages() const {
  std::map<std::uintptr_t, unsigned> uses;
  for (const auto& [key, page] : pages_) uses[key.first] |= key.second;
  return uses;
}

}  // namespace iron::device::sim
