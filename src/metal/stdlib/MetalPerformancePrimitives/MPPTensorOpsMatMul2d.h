#pragma once

#include "MetalPerformancePrimitives.h"
