#include "harness/setup/fingerprint.h"

#include <dlfcn.h>
#include <iron/tune/space.h>

#include <algorithm>

#include "compiler/trace/trace.h"
#include "runtime/cuda/source_scan.h"
#include "support/executable.h"
#include "support/hash.h"
#include "support/parse.h"
#include "support/text.h"

namespace iron::harness {
namespace {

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
      std::uint64_t hash = mix(mix(hash64(ir::info(op.code).name), op.immediate), hash64(op.text));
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

template <class Source>
std::string text_of(const Source& source) {
  std::string text =
      formatted("{} {} {}", source.function, join(source.defines), source.fast_math == true);
  for (const auto& file : runtime::cuda::read_source_tree(source.file, source.include).files)
    text += trim(replace_all(std::string(without_bom(file.text)), "\r", ""));
  return text;
}

std::string text_of(const detail::LaunchData& launch) {
  std::string text =
      fingerprint_of(launch.kernel, launch.constants) + tune::candidate_id(launch.constants);
  if (launch.grid) {
    const Grid grid = launch.grid(launch.constants);
    text += formatted(" {} {}", to_string(grid.thread_count()), to_string(grid.group_size()));
  }
  for (const auto* views : {&launch.views, &launch.textures}) {
    for (const auto& [key, view] : *views)
      text +=
          formatted(" {}={}+{}:{}x{}", key, view.buffer, view.byte_offset, view.width, view.height);
  }
  for (const auto& [key, length] : launch.threadgroup_memory)
    text += formatted(" {}={}", key, length.value);
  return text;
}

}  // namespace

std::string fingerprint_of(const Kernel& kernel, const Constants& constants) {
  const auto token = [](std::uint64_t hash) { return formatted("{:016x}", hash); };
  if (const auto* metal = detail::Access::metal_source(kernel))
    return token(hash64(text_of(*metal)));
  if (const auto* cuda = detail::Access::cuda_source(kernel)) return token(hash64(text_of(*cuda)));
  return token(CodeHash(dsl::trace_as_written(kernel, constants)).run());
}

// Random contents count as one, so that another `--seed` finds the same candidates.
std::string fingerprint_of(const BufferSource& buffer) {
  std::string contents = buffer.is_zeros() ? "zeros" : "random";
  if (detail::Access::holds_bytes(buffer)) {
    contents.resize(buffer.size_bytes());
    buffer.copy_to(std::as_writable_bytes(std::span(contents)));
  }
  return digest(
      {buffer.name(), to_string(buffer.dtype()), std::to_string(buffer.size()), contents});
}

std::string fingerprint_of(const detail::SetupData& setup) {
  std::string text;
  for (const detail::LaunchData& launch : setup.launches) text += text_of(launch) + '\n';
  for (const auto* buffers : {&setup.buffers, &setup.expected}) {
    for (const BufferSource& buffer : *buffers) text += fingerprint_of(buffer);
  }
  const measure::Tolerance tolerance = setup.tolerance.value_or(measure::Tolerance());
  return digest({text, join({setup.outputs.begin(), setup.outputs.end()}),
                 formatted("{} {}", tolerance.relative, tolerance.absolute.value_or(-1))});
}

const std::string& library_digest() {
  static const std::string known = [] {
    static const char inside = 0;
    Dl_info info{};
    const bool is_shared = ::dladdr(&inside, &info) != 0 && Path(info.dli_fname).has_parent_path();
    return is_shared ? digest({read_file(info.dli_fname)}) : program_digest();
  }();
  return known;
}

const std::string& program_digest() {
  static const std::string known = digest({read_file(running_executable())});
  return known;
}

}  // namespace iron::harness
