#pragma once

#include <memory>
#include <string_view>

#include "support/files.h"

namespace iron {

/// A file's contents, without a copy where the system can map it. Copies share them.
class MappedFile {
 public:
  /// Throws an `Error` that names the path
  explicit MappedFile(const Path& path);

  std::string_view contents() const { return contents_; }

 private:
  std::shared_ptr<void> owner_;
  std::string_view contents_;
};

}  // namespace iron
