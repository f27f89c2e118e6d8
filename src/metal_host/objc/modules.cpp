// Loads what clang compiles for GNUstep's runtime into GCC's, which is the one that Debian has.
//
// clang allows ARC only for the first. Its records extend GCC's, and differ in their versions, in
// one flag, and in leaving the layout of instances until the superclass is known.
#include <objc/runtime.h>

#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "metal_host/objc/interpose.h"

namespace iron::metal_host {
namespace {

constexpr unsigned long gcc_module_version = 8;
constexpr std::uintptr_t gcc_protocol_version = 2;
constexpr std::uintptr_t clang_protocol_version = 3;
constexpr unsigned long new_abi_flag = 0x10;  // To GCC's runtime, a class under construction.

struct ProtocolRecord;

struct ProtocolList {
  ProtocolList* next;
  std::size_t count;
  ProtocolRecord* first;
};

struct ProtocolRecord {
  std::uintptr_t version;
  const char* name;
  ProtocolList* adopted;
};

struct IvarRecord {
  const char* name;
  const char* type;
  int offset;
};

struct IvarList {
  int count;
  IvarRecord first;
};

struct ClassRecord {
  ClassRecord* metaclass;
  const char* superclass;
  const char* name;
  long version;
  unsigned long flags;
  long instance_size;  // From clang, minus what the class adds to its superclass.
  IvarList* ivars;
  void* methods;
  void* dispatch_table;
  void* subclasses;
  void* sibling;
  ProtocolList* protocols;
  void* collector_type;
  long abi_version;
  int** ivar_offsets;  // The variables that compiled code reads.
};

struct CategoryRecord {
  const char* name;
  const char* class_name;
  void* instance_methods;
  void* class_methods;
  ProtocolList* protocols;
};

struct Symbols {
  unsigned long selector_count;
  void* selectors;
  unsigned short class_count;
  unsigned short category_count;
  void* first_definition;  // Classes, and then categories.
};

struct Module {
  unsigned long version;
  unsigned long size;
  const char* name;
  Symbols* symbols;
};

void convert(ProtocolList* list) {
  if (list == nullptr) return;
  for (ProtocolRecord* protocol : std::span(&list->first, list->count)) {
    if (protocol->version != clang_protocol_version) continue;
    protocol->version = gcc_protocol_version;
    convert(protocol->adopted);
  }
}

// The dynamic loader runs one module's constructor at a time, so this needs no lock.
class Layouts {
 public:
  void add(ClassRecord& record) {
    // GCC's runtime replaces the superclass's name with the class.
    waiting_.emplace_back(&record, record.superclass);
  }

  /// Lay out every class whose superclass has a size by now
  void settle() {
    while (std::erase_if(waiting_,
                         [&](const auto& one) { return lay_out(*one.first, one.second); }) > 0) {
    }
  }

 private:
  long size_of(const char* name) const {
    if (const auto known = sizes_.find(name); known != sizes_.end()) return known->second;
    for (const auto& [record, superclass] : waiting_) {
      if (std::string_view(record->name) == name) return 0;
    }
    return static_cast<long>(class_getInstanceSize(objc_lookUpClass(name)));
  }

  bool lay_out(ClassRecord& record, const char* superclass) {
    constexpr long word = sizeof(void*);
    const long inherited = superclass != nullptr ? size_of(superclass) : 0;
    if (superclass != nullptr && inherited == 0) return false;
    const long start = (inherited + word - 1) / word * word;
    record.instance_size = sizes_[record.name] = start - record.instance_size;
    for (int i = 0; record.ivars != nullptr && i < record.ivars->count; ++i)
      *record.ivar_offsets[i] = (&record.ivars->first)[i].offset += static_cast<int>(start);
    return true;
  }

  std::vector<std::pair<ClassRecord*, const char*>> waiting_;
  std::map<std::string_view, long> sizes_;
};

void convert(Module& module, Layouts& layouts) {
  module.version = gcc_module_version;
  module.size = sizeof module;
  Symbols& symbols = *module.symbols;
  const std::span definitions(&symbols.first_definition,
                              std::size_t{symbols.class_count} + symbols.category_count);
  for (void* definition : definitions.first(symbols.class_count)) {
    auto& record = *static_cast<ClassRecord*>(definition);
    record.flags &= ~new_abi_flag;
    record.metaclass->flags &= ~new_abi_flag;
    convert(record.protocols);
    layouts.add(record);
  }
  for (void* definition : definitions.last(symbols.category_count))
    convert(static_cast<CategoryRecord*>(definition)->protocols);
}

}  // namespace

extern "C" void __objc_exec_class(void* loaded) {
  static auto* const load = in_gcc_runtime<void(void*)>("__objc_exec_class");
  auto& module = *static_cast<Module*>(loaded);
  if (module.version != gcc_module_version) {
    static Layouts layouts;
    convert(module, layouts);
    layouts.settle();
  }
  load(&module);
}

}  // namespace iron::metal_host
