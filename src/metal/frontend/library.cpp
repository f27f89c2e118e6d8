#include "metal/frontend/library.h"

#include <algorithm>
#include <set>

#include "abi/source_limits.h"
#include "metal/frontend/ast.h"
#include "metal/frontend/checks/declarations.h"
#include "support/errors.h"
#include "support/hash.h"
#include "support/user_files.h"

namespace iron::metal {

Unit::Unit(const abi::MetalRequest& request, const std::string& source, Repairs& repairs,
           Inputs& inputs)
    : compiler(request, source, repairs, inputs), catalog(make_catalog(compiler.ast())) {
  if (!compiler.has_failed()) check_declarations(compiler);
}

const std::string& Library::source_of(const std::string& path) {
  if (request_.text && path == request_.path) return *request_.text;
  if (const auto given = request_.files.find(path); given != request_.files.end())
    return given->second;
  if (const auto known = sources_.find(path); known != sources_.end()) return known->second;
  try {
    const std::string& source = sources_[path] = read_at_most(path, abi::max_source_mib);
    inputs_.add(path, digest({source}));
    return source;
  } catch (const Error& error) {
    throw usage_error("{}", error.what());
  }
}

Unit& Library::unit_for(const std::string& path) {
  std::unique_ptr<Unit>& unit = units_[path];
  abi::MetalRequest request = request_;
  request.path = path;
  if (unit) return *unit;
  while (!unit || unit->compiler.awaits_repair()) {
    unit.reset();
    unit = std::make_unique<Unit>(request, source_of(path), repairs_[path], inputs_);
  }
  return *unit;
}

Unit& Library::start() {
  units_.clear();
  return unit_for(request_.path);
}

bool Library::resolve(const Unit& user, const clang::ValueDecl& declaration) {
  if (!declaration.isExternallyVisible()) return false;
  const std::string symbol = user.compiler.symbol(declaration);
  std::vector<std::string> paths = request_.links;
  paths.insert(paths.begin(), request_.path);
  // A parse is slow, and only a header or a macro could define a name that a file does not spell.
  std::ranges::stable_partition(paths, [&](const std::string& path) {
    return source_of(path).find(declaration.getNameAsString()) != std::string::npos;
  });
  for (const std::string& path : paths) {
    if (path == user.compiler.request().path) continue;
    Unit& unit = unit_for(path);
    for (clang::ValueDecl* definition : unit.catalog.exports) {
      if (definition->getNameAsString() != declaration.getNameAsString() ||
          unit.compiler.symbol(*definition) != symbol)
        continue;
      unit.roots.push_back(definition);
      if (!unit.compiler.has_failed()) unit.reach.add_root(*definition);
      return true;
    }
  }
  return false;
}

void Library::resolve_imports() {
  for (bool is_done = false; !is_done && !awaits_repair();) {
    is_done = true;
    for (Unit* unit : needed()) {
      while (unit->resolved_imports < unit->reach.imports().size() && !awaits_repair()) {
        is_done = false;
        const auto [declaration, use] = unit->reach.imports()[unit->resolved_imports++];
        if (resolve(*unit, *declaration)) continue;
        refuse(unit->compiler.ast(), use,
               formatted("'{}' has no definition{}", declaration->getQualifiedNameAsString(),
                         declaration->isExternallyVisible() ? ": link the file that has one" : ""));
      }
    }
  }
}

std::vector<Unit*> Library::needed() const {
  std::vector<Unit*> found{units_.at(request_.path).get()};
  for (const auto& [path, unit] : units_) {
    if (path != request_.path && !unit->roots.empty()) found.push_back(unit.get());
  }
  return found;
}

std::vector<abi::MetalInput> Library::inputs() const {
  std::set<Path> given;
  for (const auto& [path, text] : request_.files)
    given.insert(std::filesystem::absolute(path).lexically_normal());
  std::vector<abi::MetalInput> found = inputs_.list();
  std::erase_if(found, [&](const abi::MetalInput& input) {
    return given.contains(Path(input.path).lexically_normal());
  });
  return found;
}

bool Library::awaits_repair() const {
  return std::ranges::any_of(needed(),
                             [](const Unit* unit) { return unit->compiler.awaits_repair(); });
}

bool Library::has_failed() const {
  return std::ranges::any_of(needed(),
                             [](const Unit* unit) { return unit->compiler.has_failed(); });
}

std::string Library::errors() const {
  std::vector<std::string> texts;
  for (const Unit* unit : needed()) texts.push_back(unit->compiler.errors());
  std::erase(texts, "");
  return join(texts, "\n");
}

}  // namespace iron::metal
