#pragma once

#include <iron/measure/stats.h>
