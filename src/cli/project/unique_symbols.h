#pragma once

#include <string>

namespace iron::cli {

/// Make each GNU unique symbol of an ELF library weak, and return whether it had any
///
/// GCC gives that binding to inline variables and to the statics of inline functions. The loader
/// keeps one of each name for the whole process, however the libraries are loaded.
bool weaken_unique_symbols(std::string& image);

}  // namespace iron::cli
