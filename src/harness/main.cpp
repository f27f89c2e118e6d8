// The `main` of every runner. The CLI copies this file into a project's target folder, and on its
// own it is the stock runner, which has no kernels.
#include <iron/detail/runner.h>

// This comes before the author's static initialisers, which may print, or compile a kernel. glibc
// and macOS pass it the arguments of `main`.
[[gnu::constructor(101)]] static void prepare_runner(int argc, char** argv) {
  iron::harness::claim_stdout();
  iron::harness::choose_code_store(argc, argv);
}

int main(int argc, char** argv) { return iron::harness::run(argc, argv); }
