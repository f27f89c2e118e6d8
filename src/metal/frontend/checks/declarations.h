#pragma once

namespace iron::metal {

class Compiler;

/// Hold every declaration of the source, used or not, to Metal's rules on address spaces
void check_declarations(const Compiler& compiler);

}  // namespace iron::metal
