#include "harness/workload/packing.h"

#include <algorithm>

#include "support/errors.h"
#include "support/numbers.h"
#include "support/parse.h"

namespace iron::runner {
namespace {

constexpr std::size_t max_array_length = 1 << 16;

struct Place {
  std::size_t offset;
  DType dtype;
};

// Reads "", ".y" or "[2]".
std::optional<std::size_t> subscript(std::string_view text) {
  constexpr std::string_view components = "xyzw";
  if (text.empty()) return 0;
  if (text.size() == 2 && text[0] == '.' && components.find(text[1]) != std::string_view::npos)
    return components.find(text[1]);
  if (!text.starts_with('[') || !text.ends_with(']')) return std::nullopt;
  return parse_natural(text.substr(1, text.size() - 2));
}

// Reflection gives an array as its element, and a pointer has no length at all.
bool is_one_element(const Slot& slot) {
  return slot.is_reference && slot.type.find('[') == std::string::npos &&
         slot.type.find("array<") == std::string::npos;
}

std::optional<Place> place_of(const Slot& slot, std::string_view key) {
  const std::string_view rest = key.substr(head_of(key).size());
  for (const abi::MetalField& field : slot.fields) {
    if (!rest.starts_with("." + field.path)) continue;
    const auto index = subscript(rest.substr(field.path.size() + 1));
    if (index && *index < field.count)
      return Place{field.offset + (*index * size_of(field.dtype)), field.dtype};
  }
  const auto index = subscript(rest);
  const bool is_open = !is_one_element(slot) && rest.starts_with('[');
  if (!slot.dtype || !index || *index >= (is_open ? max_array_length : slot.components))
    return std::nullopt;
  return Place{(*index / slot.components * slot.element_bytes) +
                   (*index % slot.components * size_of(*slot.dtype)),
               *slot.dtype};
}

// Returns the runs of scalars that one element is made of, each with its whole key as its path.
std::vector<abi::MetalField> runs_of(const Slot& slot) {
  if (slot.dtype) return {{slot.name, 0, *slot.dtype, slot.components}};
  std::vector<abi::MetalField> runs = slot.fields;
  for (abi::MetalField& run : runs) run.path = formatted("{}.{}", slot.name, run.path);
  return runs;
}

}  // namespace

bool has_part(const Slot& slot, std::string_view key) { return place_of(slot, key).has_value(); }

std::vector<std::string> part_names(const Slot& slot) {
  std::vector<std::string> names;
  for (const abi::MetalField& run : runs_of(slot)) names.push_back(run.path);
  return names;
}

Packed pack(const Signature& signature, const Slot& slot, const Constants& parts,
            const std::map<std::size_t, std::uint64_t>& members,
            const std::shared_ptr<device::Backend>& backend) {
  std::vector<std::byte> bytes(slot.element_bytes);
  std::vector<bool> is_set(bytes.size());
  const auto set = [&](Place place, std::uint64_t bits) {
    bytes.resize(
        std::max(bytes.size(), ((place.offset / slot.element_bytes) + 1) * slot.element_bytes));
    is_set.resize(bytes.size());
    write_element(std::span(bytes).subspan(place.offset), place.dtype, 0, bits);
    is_set[place.offset] = true;
  };
  for (const auto& [key, value] : parts.entries()) {
    const std::optional<Place> place = place_of(slot, key);
    if (!place) continue;
    if (!value.fits(place->dtype)) {
      throw usage_error("{}: '{}' is {}, which cannot hold {}", signature.name, key,
                        to_string(place->dtype), value.to_string());
    }
    set(*place, value.bits(place->dtype));
  }
  // A member that is given nothing is null, as in a buffer that a host has cleared.
  for (const auto& [offset, word] : members) set({offset, u64}, word);

  Packed packed{device::handle_of(backend).buffer(bytes.size(), u8), {}};
  backend->mark_unwritten(packed.buffer);
  std::size_t written = 0;  // Padding counts as written, so that a whole struct can be copied.
  const auto write_up_to = [&](std::size_t end) {
    if (end > written)
      packed.buffer.write(std::span(bytes).subspan(written, end - written), written);
  };
  for (const abi::MetalField& run : runs_of(slot)) {
    std::size_t unset = 0;
    for (std::size_t i = 0; i < run.count; ++i) {
      const std::size_t offset = run.offset + (i * size_of(run.dtype));
      if (offset >= bytes.size() || is_set[offset]) continue;
      ++unset;
      write_up_to(offset);
      written = std::max(written, offset + size_of(run.dtype));
    }
    if (unset > 0) packed.unset.push_back(unset < run.count ? "part of " + run.path : run.path);
  }
  write_up_to(bytes.size());
  return packed;
}

}  // namespace iron::runner
