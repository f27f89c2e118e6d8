// The `main` of every runner. The CLI copies this file into a project's target folder, and on its
// own it is the stock runner, which has no kernels.
#include <iron/detail/runner.h>

// This comes before the author's static initialisers, which may print.
[[gnu::constructor(101)]] static void keep_stdout_for_records() { iron::runner::claim_stdout(); }

int main(int argc, char** argv) { return iron::runner::run(argc, argv); }
