// Compute hosts import this for Metal and the vector types alone.
#pragma once

#import <Metal/Metal.h>
#include <simd/simd.h>
