#pragma once

#include <iron/tune/tuner.h>

namespace iron::events {

/// Whether a candidate's later outcome replaces an earlier one. A rejection always stands, and a
/// glance never replaces a full timing.
inline bool supersedes(tune::Outcome later, tune::Outcome earlier) {
  if (later == tune::Outcome::slow) return false;
  return earlier == tune::Outcome::slow || later > earlier;
}

}  // namespace iron::events
