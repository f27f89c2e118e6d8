// Choosing among candidates by measurement, for any application.
// docs/reference/measurement.md is its manual.
#pragma once

#include <iron/error.h>
#include <iron/tune/budget.h>
#include <iron/tune/score.h>
#include <iron/tune/search.h>
#include <iron/tune/space.h>
#include <iron/tune/tuner.h>
