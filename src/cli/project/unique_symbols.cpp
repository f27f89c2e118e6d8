#include "cli/project/unique_symbols.h"

#ifdef __linux__
#include <elf.h>

#include <cstddef>
#include <cstring>

#include "support/errors.h"

namespace iron::cli {
namespace {

template <class Struct>
Struct read_at(const std::string& image, std::size_t offset) {
  if (offset > image.size() || image.size() - offset < sizeof(Struct))
    throw usage_error("a shared library of the other checkout is cut short");
  Struct value{};
  std::memcpy(&value, &image[offset], sizeof value);
  return value;
}

}  // namespace

bool weaken_unique_symbols(std::string& image) {
  const auto header = read_at<Elf64_Ehdr>(image, 0);
  bool had_any = false;
  for (std::size_t i = 0; i < header.e_shnum; ++i) {
    const auto section = read_at<Elf64_Shdr>(image, header.e_shoff + (i * sizeof(Elf64_Shdr)));
    if (section.sh_type != SHT_DYNSYM) continue;
    for (std::size_t at = 0; at < section.sh_size; at += sizeof(Elf64_Sym)) {
      const unsigned info = read_at<Elf64_Sym>(image, section.sh_offset + at).st_info;
      if (ELF64_ST_BIND(info) != STB_GNU_UNIQUE) continue;
      image[section.sh_offset + at + offsetof(Elf64_Sym, st_info)] =
          static_cast<char>(ELF64_ST_INFO(STB_WEAK, ELF64_ST_TYPE(info)));
      had_any = true;
    }
  }
  return had_any;
}

}  // namespace iron::cli
#else
bool iron::cli::weaken_unique_symbols(std::string& /*image*/) { return false; }
#endif
