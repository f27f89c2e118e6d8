// What every Metal file starts with. It holds all of the library's declarations, so that no macro
// of the program's own can reach into them. Macros that a program may name wait for their header.
#pragma once

#include "array.h"
#include "atomic.h"
#include "common.h"
#include "function_constants.h"
#include "geometric.h"
#include "integer.h"
#include "internals.h"
#include "limits.h"
#include "logging.h"
#include "maths.h"
#include "matrix.h"
#include "pack.h"
#include "relational.h"
#include "simdgroup.h"
#include "simdgroup_matrix.h"
#include "synchronization.h"
#include "texture.h"
#include "traits.h"
#include "uniform.h"
#include "vector_operators.h"
