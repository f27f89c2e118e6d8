#include "runtime/sim/happens_before/footprint.h"

#include <algorithm>
#include <bit>

namespace iron::device::sim {

void Footprint::add(std::uintptr_t address, std::uint64_t bytes, Use use, std::uint32_t site) {
  while (bytes > 0 && use != atomic_read) {
    const Key key(address / page_bytes * page_bytes, use);
    auto& [recent, page] = recent_[((address / page_bytes) + use) % recent_.size()];
    if (page == nullptr || recent != key) {
      const auto [place, is_new] = pages_.try_emplace(key);
      if (is_new) place->second.site = site;
      recent = key;
      page = &place->second;
    }
    const std::uint64_t count = std::min(bytes, word_bits - (address % word_bits));
    page->bits[address % page_bytes / word_bits] |=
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

std::optional<std::pair<Footprint::Byte, Footprint::Byte>> Footprint::find_conflict(
    const Footprint& other) const {
  for (const auto& [key, page] : pages_) {
    const auto [start, use] = key;
    for (auto rival = other.pages_.lower_bound({start, plain_read});
         rival != other.pages_.end() && rival->first.first == start; ++rival) {
      if ((rivals_of(use) & rival->first.second) == 0) continue;
      for (std::size_t word = 0; word < page.bits.size(); ++word) {
        const std::uint64_t both = page.bits[word] & rival->second.bits[word];
        if (both == 0) continue;
        const std::uintptr_t address =
            start + (word * word_bits) + static_cast<unsigned>(std::countr_zero(both));
        return {{{address, use, page.site}, {address, rival->first.second, rival->second.site}}};
      }
    }
  }
  return std::nullopt;
}

std::optional<Footprint::Byte> Footprint::find(std::uintptr_t address, std::uint64_t bytes,
                                               unsigned uses) const {
  const std::uintptr_t end = address + bytes;
  for (auto one = pages_.lower_bound({address / page_bytes * page_bytes, plain_read});
       one != pages_.end() && one->first.first < end; ++one) {
    const auto [start, use] = one->first;
    for (std::uintptr_t byte = std::max(start, address);
         (use & uses) != 0 && byte < std::min(start + page_bytes, end); ++byte) {
      if (((one->second.bits[byte % page_bytes / word_bits] >> (byte % word_bits)) & 1) != 0)
        return Byte{byte, use, one->second.site};
    }
  }
  return std::nullopt;
}

std::map<std::uintptr_t, unsigned> Footprint::pages() const {
  std::map<std::uintptr_t, unsigned> uses;
  for (const auto& [key, page] : pages_) uses[key.first] |= key.second;
  return uses;
}

}  // namespace iron::device::sim
