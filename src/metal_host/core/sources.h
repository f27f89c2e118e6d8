// A code store that quotes a library's sources as it was built from them, and not from the disk.
#pragma once

#include <map>

#include "runtime/store/allowances.h"
#include "runtime/store/open_store.h"

namespace iron::metal_host {

class Sources : public device::CodeStore {
 public:
  using Files = std::map<std::string, std::string>;

  /// The files must outlive this
  explicit Sources(const Files& files) : files_(&files) {}

  device::Code get(Key key, std::string_view what,
                   const Compile<device::Code>& compile) const override {
    return usual_->get(key, what, compile);
  }

  device::CompiledMetal get_metal(const abi::MetalRequest& request,
                                  const Compile<device::CompiledMetal>& compile) const override {
    return usual_->get_metal(request, compile);
  }

  std::vector<std::string> source_lines(const std::string& file) const override {
    const auto found = files_->find(Path(file).lexically_normal());
    return found != files_->end() ? device::lines_in(found->second) : usual_->source_lines(file);
  }

 private:
  const Files* files_;
  std::shared_ptr<const CodeStore> usual_ = device::open_code_store();
};

}  // namespace iron::metal_host
