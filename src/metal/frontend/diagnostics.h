// Errors, from clang and from Iron's own rules, as a Metal programmer should read them.
#pragma once

#include <clang/Basic/Diagnostic.h>

#include <string>
#include <vector>

namespace iron::metal {

class Repairs;

/// Whether code is in the standard library. A macro's code counts as being where it is used.
bool is_in_library(const clang::SourceManager& sources, clang::SourceLocation location);

void report_error(clang::DiagnosticsEngine& engine, clang::SourceLocation location,
                  const std::string& message);

/// Keeps the first few errors with their notes, and hands those that it can mend to `Repairs`
class ErrorLog : public clang::DiagnosticConsumer {
 public:
  explicit ErrorLog(Repairs& repairs) : repairs_(repairs) {}

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic& diagnostic) override;

  /// Whether there is no point in looking for more
  bool is_full() const;

  std::string text(const clang::LangOptions& language, clang::DiagnosticOptions& options) const;

 private:
  Repairs& repairs_;
  std::vector<std::vector<clang::StoredDiagnostic>> errors_;  ///< Each is followed by its notes.
  bool is_keeping_notes_ = false;
};

}  // namespace iron::metal
