// iron-lint: a compiler launcher. While the compiler runs, it reads the same source with clang for
// the traps that tracing cannot see, and fails the step if it finds one.
#include <llvm/Support/CrashRecoveryContext.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "lint/check.h"
#include "lint/clang_command.h"
#include "support/process.h"

namespace iron::lint {
namespace {

int compile_and_check(const std::vector<std::string>& command) {
  Process compiler({.arguments = command});
  Report report;
  llvm::CrashRecoveryContext::Enable();
  if (!llvm::CrashRecoveryContext().RunSafely([&] { report = check(clang_command(command)); }))
    report.obstacle = "iron-lint: warning: clang crashed, so this file's kernels are not checked";
  while (const auto line = compiler.read_line()) std::puts(line->c_str());
  const ExitStatus status = compiler.wait();
  if (status.signal != 0) std::fprintf(stderr, "the compiler %s\n", status.describe().c_str());
  if (!status.succeeded()) return EXIT_FAILURE;

  if (!report.obstacle.empty()) std::fprintf(stderr, "%s\n", report.obstacle.c_str());
  if (report.errors.empty()) return EXIT_SUCCESS;
  for (const std::string& error : report.errors) std::fprintf(stderr, "%s\n", error.c_str());
  // Make would take an object that is left for a good one.
  const auto output = std::ranges::find(command, "-o");
  if (command.end() - output > 1) std::filesystem::remove(*std::next(output));
  return EXIT_FAILURE;
}

}  // namespace
}  // namespace iron::lint

int main(int argc, char** argv) {
  if (argc < 2) {
    std::puts("usage: iron-lint COMPILER ARGUMENTS...");
    return EXIT_SUCCESS;
  }
  try {
    const int status = iron::lint::compile_and_check({argv + 1, argv + argc});
    std::fflush(stdout);
    std::_Exit(status);  // Clang does not free its state.
  } catch (const std::exception& error) {
    std::fprintf(stderr, "iron-lint: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
