#include "runtime/tuning/fingerprint.h"

#include <utility>

#include "compiler/trace/trace.h"
#include "runtime/cuda/source_scan.h"
#include "support/hash.h"
#include "support/text.h"
#include "support/utf8.h"

namespace iron::device {
namespace {

// Saved winners depend on these numbers. An attribute that is not set changes none of them.
std::uint64_t number_of(ir::Attributes attributes) {
  std::uint64_t number = std::exchange(attributes.length, 0) + std::exchange(attributes.axis, 0) +
                         (std::exchange(attributes.allows_tf32, false) ? 1 : 0) +
                         (std::exchange(attributes.is_streaming, false) ? 2 : 0);
  ir::for_each_attribute(attributes, [&]<class Type>(std::string_view name, Type value) {
    if (value != Type()) number += random_at(hash64(name), static_cast<std::uint64_t>(value));
  });
  return number;
}

// Each value is known by how it is made. Order counts only beside what other threads could observe.
class CodeHash {
 public:
  explicit CodeHash(const ir::Function& function) : function_(&function) {
    for (ir::ValueId id = 0; id < function.values.size(); ++id) {
      const auto& [type, is_constant, bits] = function.values[id];
      std::uint64_t hash = hash64(to_string(type.dtype));
      for (const std::uint64_t part : std::initializer_list<std::uint64_t>{
               static_cast<std::uint64_t>(type.space), type.shape.rows, type.shape.columns,
               is_constant ? bits : 0, function.is_parameter(id) ? id + 1 : 0})
        hash = mix(hash, part);
      if (!type.shape.is_flat()) hash = mix(hash, hash64(to_string(type.shape)));
      values_.push_back(hash);
    }
  }

  std::uint64_t run() { return of_block(function_->body, function_->fast_math ? 1 : 0); }

 private:
  static std::uint64_t mix(std::uint64_t hash, std::uint64_t part) { return random_at(hash, part); }

  std::uint64_t with(std::uint64_t hash, const ir::Values& values) const {
    for (const ir::ValueId value : values) hash = mix(hash, values_[value]);
    return hash;
  }

  void define(const ir::Values& values, std::uint64_t origin) {
    for (std::size_t k = 0; k < values.size(); ++k)
      values_[values[k]] = mix(mix(values_[values[k]], origin), k);
  }

  bool is_shared_access(const ir::Op& op) const {
    return (ir::writes_memory(op.code) || ir::reads_memory(op.code)) &&
           function_->space(op.array()) != ir::Space::local;
  }

  std::uint64_t of_block(const ir::Block& block, std::uint64_t origin) {
    define(block.arguments, origin);
    std::uint64_t sum = origin;
    for (const ir::Op& op : block.ops) {
      std::uint64_t hash =
          mix(mix(hash64(ir::info(op.code).name), number_of(op.attributes)), hash64(op.text));
      hash = with(hash, op.operands);
      const ir::Form form = ir::form_of(op.code);
      const bool is_effect =
          form == ir::Form::barrier || form == ir::Form::effect || form == ir::Form::jump;
      if (is_effect || is_shared_access(op)) hash = mix(hash, history_);
      for (const ir::Block& inner : op.blocks) hash = of_block(inner, hash);
      define(op.results, hash);
      if (is_effect || (ir::writes_memory(op.code) && is_shared_access(op))) {
        history_ = hash;
      } else if (ir::writes_memory(op.code)) {
        values_[op.array()] = hash;
      }
      sum += hash;
    }
    return with(sum, block.yields);
  }

  const ir::Function* function_;
  std::vector<std::uint64_t> values_;
  std::uint64_t history_ = 0;  // The last effect, which stands for all before it.
};

Path header_path(const Path& name, const std::vector<std::string>& folders) {
  for (const std::string& folder : folders) {
    if (!exists(name) && exists(folder / name)) return folder / name;
  }
  return name;
}

template <class Source>
std::string text_of(const Source& source) {
  std::string text =
      formatted("{} {} {}", source.function, join(source.defines), source.fast_math == true);
  for (const auto& file : cuda::read_source_tree(source.file, source.include).files)
    text += trim(replace_all(std::string(without_bom(file.text)), "\r", ""));
  return text;
}

}  // namespace

std::string fingerprint_of(const Kernel& kernel, const Constants& constants) {
  const auto token = [](std::uint64_t hash) { return formatted("{:016x}", hash); };
  if (const auto* metal = detail::Access::metal_source(kernel)) {
    std::string text = text_of(*metal) + metal->standard;
    for (const auto* files : {&metal->preincludes, &metal->links}) {
      for (const std::string& file : *files)
        text += text_of(detail::MetalSource{header_path(file, metal->include), "", metal->include});
    }
    return token(hash64(text));
  }
  if (const auto* cuda = detail::Access::cuda_source(kernel)) return token(hash64(text_of(*cuda)));
  return token(CodeHash(dsl::trace_as_written(kernel, constants)).run());
}

}  // namespace iron::device
