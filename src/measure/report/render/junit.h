#pragma once

#include <string>

#include "measure/report/run.h"

namespace iron::report {

/// Return a run's tests as JUnit XML, with a suite for each device
std::string to_junit(const Run& run);

}  // namespace iron::report
