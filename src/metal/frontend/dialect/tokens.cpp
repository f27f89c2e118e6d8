#include "metal/frontend/dialect/tokens.h"

#include <clang/Lex/Lexer.h>
#include <clang/Lex/Pragma.h>
#include <clang/Lex/Preprocessor.h>

#include "metal/frontend/checks/source_checks.h"
#include "metal/frontend/diagnostics.h"
#include "support/text.h"

namespace iron::metal {

namespace tok = clang::tok;

namespace {

constexpr std::size_t max_tokens = 8'000'000;
constexpr std::size_t max_brackets = 256;

/// Reads `#pragma METAL fp math_mode(MODE)`, and ignores Metal's other pragmas
class MathModeHandler : public clang::PragmaHandler {
 public:
  explicit MathModeHandler(std::function<void(bool)> honour_nan)
      : PragmaHandler("METAL"), honour_nan_(std::move(honour_nan)) {}

  void HandlePragma(clang::Preprocessor& preprocessor, clang::PragmaIntroducer /*introducer*/,
                    clang::Token& token) override {
    std::string text;
    for (preprocessor.Lex(token); token.isNot(tok::eod); preprocessor.Lex(token))
      text += preprocessor.getSpelling(token);
    if (text.starts_with("fpmath_mode(")) honour_nan_(!text.ends_with("(fast)"));
  }

 private:
  std::function<void(bool)> honour_nan_;
};

}  // namespace

Tokens::Tokens(clang::Preprocessor& preprocessor) : preprocessor_(preprocessor) {
  const clang::SourceManager& sources = preprocessor.getSourceManager();
  MathModeHandler handler([&](bool honours_nan) { math_modes_[size() - 1] = honours_nan; });
  preprocessor.AddPragmaHandler(&handler);
  preprocessor.EnterMainSourceFile();
  do {
    if (size() == max_tokens)
      give_up(formatted("with its macros expanded, it is past the limit of {} tokens", max_tokens));
    Entry& entry = entries_.emplace_back();
    preprocessor.Lex(entry.token);
    const clang::SourceLocation location = entry.token.getLocation();
    entry.is_metal = !entry.token.isAnnotation() && !is_in_library(sources, location) &&
                     !is_in_library(sources, sources.getSpellingLoc(location));
    if (entry.is_metal) indices_[location] = size() - 1;
  } while (entries_.back().token.isNot(tok::eof));
  preprocessor.RemovePragmaHandler(&handler);
  match_brackets();
  find_enclosures();
}

void Tokens::match_brackets() {
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < size(); ++i) {
    if (is(i, tok::r_paren, tok::r_square, tok::r_brace) && !open.empty()) {
      entries_[open.back()].after = i + 1;
      open.pop_back();
    }
    entries_[i].opener = open.empty() ? size() : open.back();
    entries_[i].after = i + 1;
    if (is(i, tok::l_paren, tok::l_square, tok::l_brace)) open.push_back(i);
    if (open.size() <= max_brackets) continue;
    const clang::SourceManager& sources = preprocessor_.getSourceManager();
    give_up(formatted("{}: brackets nest deeper than the limit of {}",
                      sources.getFileLoc(at(i).token.getLocation()).printToString(sources),
                      max_brackets));
  }
}

void Tokens::find_enclosures() {
  for (std::size_t i = 0; i < size(); ++i) {
    const std::size_t bracket = opener(i);
    if (bracket == size()) continue;
    entries_[i].enclosure =
        i == bracket + 1 ? enclosure_opened_by(bracket) : enclosure(bracket + 1);
  }
}

Enclosure Tokens::enclosure_opened_by(std::size_t index) const {
  if (is(index, tok::l_paren)) return Enclosure::round;
  if (is(index, tok::l_square)) return Enclosure::square;
  if (is(index - 1, tok::string_literal)) return Enclosure::file;
  for (std::size_t i = statement_start(index); i < index; i = after(i)) {
    if (is(i, tok::kw_namespace)) return Enclosure::file;
    if (is(i, tok::kw_enum)) break;
    if (is(i, tok::kw_struct, tok::kw_class, tok::kw_union) && opens_record(i, index))
      return Enclosure::record;
  }
  return Enclosure::block;
}

bool Tokens::opens_record(std::size_t keyword, std::size_t brace) const {
  std::size_t i = after_attributes(keyword + 1);
  while (is(i, tok::identifier, tok::coloncolon)) ++i;
  if (is(i, tok::less)) i = after_angles(i).value_or(brace);
  if (word(i) == "final") ++i;
  return i == brace || is(i, tok::colon);
}

std::string_view Tokens::word(std::size_t index) const {
  const clang::Token& token = at(index).token;
  if (token.isAnnotation() || token.getIdentifierInfo() == nullptr) return {};
  return token.getIdentifierInfo()->getName();
}

std::string Tokens::spelling(std::size_t index) const {
  return preprocessor_.getSpelling(at(index).token);
}

std::optional<std::size_t> Tokens::after_angles(std::size_t index) const {
  int depth = 0;
  for (std::size_t i = index; opener(i) == opener(index) && !is(i, tok::semi, tok::eof);
       i = after(i)) {
    if (is(i, tok::less)) ++depth;
    if (is(i, tok::greater)) --depth;
    if (is(i, tok::greatergreater)) depth -= 2;
    if (depth <= 0) return i + 1;
  }
  return std::nullopt;
}

std::size_t Tokens::after_attributes(std::size_t index) const {
  while (true) {
    if (is(index, tok::kw___attribute, tok::kw_alignas))
      index = after(index + 1);
    else if (is(index, tok::l_square) && is(index + 1, tok::l_square))
      index = after(index);
    else
      return index;
  }
}

std::size_t Tokens::statement_start(std::size_t index) const {
  std::size_t start = index;
  while (start > 0 && start - 1 != opener(index)) {
    const bool is_sibling = opener(start - 1) == opener(index);
    if (is_sibling && (is(start - 1, tok::semi, tok::r_brace) || (*this)[start - 1].isAnnotation()))
      break;
    --start;
  }
  return start;
}

std::optional<std::size_t> Tokens::index_at(clang::SourceLocation location) const {
  const auto found = location.isValid() ? indices_.find(location) : indices_.end();
  return found == indices_.end() ? std::nullopt : std::optional(found->second);
}

std::set<std::string> Tokens::lines_that_honour_nan() const {
  std::set<std::string> lines;
  if (math_modes_.empty()) return lines;
  const clang::SourceManager& sources = preprocessor_.getSourceManager();
  std::vector<std::pair<std::size_t, bool>> scopes;  // Where each ends, and its mode.
  for (std::size_t i = math_modes_.begin()->first; i < size(); ++i) {
    while (!scopes.empty() && scopes.back().first <= i) scopes.pop_back();
    if (const auto mode = math_modes_.find(i); mode != math_modes_.end())
      scopes.emplace_back(enclosure(i) == Enclosure::file ? size() : after(opener(i)),
                          mode->second);
    const clang::PresumedLoc place = sources.getPresumedLoc(at(i).token.getLocation());
    if (!scopes.empty() && scopes.back().second && place.isValid())
      lines.insert(formatted("{}:{}", place.getFilename(), place.getLine()));
  }
  return lines;
}

void Tokens::append(std::vector<clang::Token>& to, std::size_t anchor, std::string_view text) {
  const auto [snippet, is_new] = snippets_.try_emplace(text);
  if (is_new) {
    // A literal points at its spelling, and the map's key lasts and ends with a null.
    const llvm::StringRef kept = snippet->first();
    clang::Lexer lexer({}, preprocessor_.getLangOpts(), kept.begin(), kept.begin(), kept.end());
    clang::Token token{};
    for (lexer.LexFromRawLexer(token); token.isNot(tok::eof); lexer.LexFromRawLexer(token)) {
      if (token.is(tok::raw_identifier)) preprocessor_.LookUpIdentifierInfo(token);
      snippet->second.push_back(token);
    }
  }
  for (clang::Token token : snippet->second) {
    token.setLocation(at(anchor).token.getLocation());
    to.push_back(token);
  }
}

void Tokens::insert_before(std::size_t index, std::string_view text) {
  append(edits_[index].before, index, text);
}

void Tokens::insert_after(std::size_t index, std::string_view text) {
  append(edits_[index].after, index, text);
}

void Tokens::replace(std::size_t index, std::string_view text) {
  erase(index, index + 1);
  append(edits_[index].instead, index, text);
}

void Tokens::erase(std::size_t begin, std::size_t end) {
  for (std::size_t i = begin; i < std::min(end, size() - 1); ++i) {
    if (const auto edit = edits_.find(i); edit != edits_.end()) edit->second.instead.clear();
    entries_[i].is_erased = true;
    entries_[i].is_metal = false;
  }
}

void Tokens::refuse(std::size_t index, const std::string& message) const {
  report_error(preprocessor_.getDiagnostics(), at(index).token.getLocation(), message);
}

std::vector<clang::Token> Tokens::edited() const {
  // The parser may look a few tokens ahead of the end, where no lexer is left to answer it.
  constexpr std::size_t spare_ends = 16;
  std::vector<clang::Token> result;
  result.reserve(size() * 2);
  for (std::size_t i = 0; i < size(); ++i) {
    const auto edit = edits_.find(i);
    const bool is_edited = edit != edits_.end();
    if (is_edited) llvm::append_range(result, edit->second.before);
    if (!entries_[i].is_erased) result.push_back(entries_[i].token);
    if (is_edited) llvm::append_range(result, edit->second.instead);
    if (is_edited) llvm::append_range(result, edit->second.after);
  }
  result.insert(result.end(), spare_ends, entries_.back().token);
  return result;
}

}  // namespace iron::metal
