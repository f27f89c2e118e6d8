#include "runtime/store/stores.h"

#include "runtime/store/allowances.h"
#include "runtime/store/bundled_metal.h"

namespace iron::device {
namespace {

class CompilingStore : public CodeStore {
 public:
  explicit CompilingStore(Path cache) : cache_(std::move(cache)) {}

  Code get(Key /*key*/, std::string_view /*what*/, const Compile<Code>& compile) const override {
    return compile(KernelCache(cache_));
  }

  CompiledMetal get_metal(const abi::MetalRequest& /*request*/,
                          const Compile<CompiledMetal>& compile) const override {
    return compile(KernelCache(cache_));
  }

  std::vector<std::string> source_lines(const std::string& file) const override {
    return lines_of(file);
  }

 private:
  Path cache_;
};

class RecordingStore : public CompilingStore {
 public:
  RecordingStore(Path cache, Path draft)
      : CompilingStore(std::move(cache)), draft_(std::move(draft)) {}

  Code get(Key key, std::string_view what, const Compile<Code>& compile) const override {
    Code code = CompilingStore::get(key, what, compile);
    update_file(draft_ / entry_for(key), code.bytes);
    return code;
  }

  CompiledMetal get_metal(const abi::MetalRequest& request,
                          const Compile<CompiledMetal>& compile) const override {
    CompiledMetal compiled = CompilingStore::get_metal(request, compile);
    add_to_draft(draft_, request, compiled);
    return compiled;
  }

 private:
  Path draft_;
};

class BundleStore : public CodeStore {
 public:
  explicit BundleStore(const Path& folder) : entries_(folder) {}

  Code get(Key key, std::string_view what, const Compile<Code>& /*compile*/) const override {
    return entries_.read(entry_for(key), what);
  }

  CompiledMetal get_metal(const abi::MetalRequest& request,
                          const Compile<CompiledMetal>& /*compile*/) const override {
    return find_bundled(entries_, request);
  }

  std::vector<std::string> source_lines(const std::string& file) const override {
    std::vector<std::string> lines = lines_of(file);
    return lines.empty() ? bundled_allowances(entries_, file) : std::move(lines);
  }

  std::span<const CodeTarget> targets() const override { return entries_.manifest().targets; }

  bool serves(std::string_view name, DType dtype) const override {
    const std::vector<std::string>& dtypes = entries_.manifest().dtypes;
    return name.find(entries_.manifest().filter) != std::string_view::npos &&
           (dtypes.empty() || std::ranges::count(dtypes, dtype, parse_dtype) > 0);
  }

 private:
  BundleEntries entries_;
};

}  // namespace

std::shared_ptr<const CodeStore> compiling_store(const Path& cache) {
  return std::make_shared<CompilingStore>(cache);
}

std::shared_ptr<const CodeStore> recording_store(const Path& cache, const Path& draft) {
  return std::make_shared<RecordingStore>(cache, draft);
}

std::shared_ptr<const CodeStore> bundle_store(const Path& folder) {
  return std::make_shared<BundleStore>(folder);
}

}  // namespace iron::device
