// GNUstep's headers look here for the runtime of blocks.
#pragma once

#include <Block.h>
