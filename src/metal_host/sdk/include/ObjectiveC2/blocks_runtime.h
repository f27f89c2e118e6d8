// Where GNUstep's headers look for it, if they were built for GCC's runtime.
#pragma once

#include <Block.h>
