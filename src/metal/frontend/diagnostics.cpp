#include "metal/frontend/diagnostics.h"

#include <clang/Basic/SourceManager.h>
#include <clang/Frontend/TextDiagnostic.h>

#include <algorithm>

#include "metal/frontend/repairs.h"
#include "metal/frontend/spelling.h"
#include "support/text.h"

namespace iron::metal {
namespace {

constexpr std::size_t most_errors = 10;
constexpr std::size_t most_notes = 4;

bool is_in_users_code(const clang::StoredDiagnostic& diagnostic) {
  const clang::FullSourceLoc& location = diagnostic.getLocation();
  return location.isValid() && !is_in_library(location.getManager(), location);
}

void print(clang::TextDiagnostic& printer, clang::DiagnosticsEngine::Level level,
           const clang::StoredDiagnostic& place, const std::string& message) {
  const clang::FullSourceLoc& location = place.getLocation();
  // The library's macros, like its functions, are no concern of the user's.
  if (location.isValid() && is_in_library(location.getManager(), location.getSpellingLoc()))
    return printer.emitDiagnostic(location.getFileLoc(), level, message, {}, {});
  printer.emitDiagnostic(location, level, message, place.getRanges(), {});
}

void print_with_notes(clang::TextDiagnostic& printer,
                      const std::vector<clang::StoredDiagnostic>& group,
                      const std::optional<std::string>& refusal) {
  const clang::StoredDiagnostic& error = group.front();

  // An error inside the library is shown at the user's code that led there.
  auto place = std::ranges::find_if(group, is_in_users_code);
  if (place == group.end()) place = group.begin();
  print(printer, clang::DiagnosticsEngine::Error, *place,
        refusal.value_or(with_metal_spellings(error.getMessage().str())));

  std::size_t notes = 0;
  for (auto note = place + 1; note != group.end() && notes < most_notes && !refusal; ++note) {
    if (!is_in_users_code(*note)) continue;
    print(printer, clang::DiagnosticsEngine::Note, *note,
          with_metal_spellings(note->getMessage().str()));
    ++notes;
  }
}

}  // namespace

bool is_in_library(const clang::SourceManager& sources, clang::SourceLocation location) {
  if (location.isInvalid()) return false;
  // This is the kind that the file was entered with, which no pragma or line marker changes.
  const clang::FileID file = sources.getFileID(sources.getExpansionLoc(location));
  const clang::SrcMgr::FileInfo& info = sources.getSLocEntry(file).getFile();
  return clang::SrcMgr::isSystem(info.getFileCharacteristic()) &&
         info.getContentCache().OrigEntry.has_value();
}

void report_error(clang::DiagnosticsEngine& engine, clang::SourceLocation location,
                  const std::string& message) {
  engine.Report(location, engine.getCustomDiagID(clang::DiagnosticsEngine::Error, "%0")) << message;
}

void ErrorLog::HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                                const clang::Diagnostic& diagnostic) {
  if (level == clang::DiagnosticsEngine::Note) {
    repairs_.learn_from_note(diagnostic);
    if (is_keeping_notes_) errors_.back().emplace_back(level, diagnostic);
    return;
  }
  is_keeping_notes_ = false;
  if (level < clang::DiagnosticsEngine::Error || repairs_.learn(diagnostic)) return;
  clang::StoredDiagnostic error(level, diagnostic);
  if (repairs_.omissions().learn(error)) return;
  // A mistake in a template comes back with every instantiation.
  const bool is_repeat = std::ranges::any_of(errors_, [&](const auto& earlier) {
    return earlier.front().getLocation() == error.getLocation() &&
           earlier.front().getID() == error.getID();
  });
  if (is_repeat) return;
  is_keeping_notes_ = !is_full();
  if (is_keeping_notes_) errors_.push_back({std::move(error)});
}

bool ErrorLog::is_full() const { return errors_.size() >= most_errors; }

std::string ErrorLog::text(const clang::LangOptions& language,
                           clang::DiagnosticOptions& options) const {
  std::string text;
  llvm::raw_string_ostream stream(text);
  {
    clang::TextDiagnostic printer(stream, language, options);
    for (const auto& group : errors_)
      print_with_notes(printer, group, repairs_.omissions().refusal_behind(group.front()));
  }
  if (is_full()) text += formatted("stopped after {} errors\n", most_errors);
  return std::string(trim(text));
}

}  // namespace iron::metal
