// Seeds and fingerprints, which are the same on every run and machine.
#pragma once

#include <iron/detail/api.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace iron::measure {

/// Return an independent seed for a named and numbered part of whatever has `seed`
IRON_API std::uint64_t derive_seed(std::uint64_t seed, std::string_view name, std::uint64_t index);

/// Return the seed of one block of one repetition
IRON_API std::uint64_t measurement_seed(std::uint64_t seed, std::uint64_t repetition,
                                        std::uint64_t block);

/// Return a short token for a serialised input. It is no defence against forgery.
IRON_API std::string stable_fingerprint(std::string_view serialized);

/// One of the inputs of a size
struct DatasetKey {
  std::uint64_t scale = 0;
  std::uint64_t index = 0;
};

/// All that an input may depend on
struct IRON_API GenerationContext {
  std::uint64_t seed = 0;
  std::string suite;
  std::string name;
  DatasetKey dataset;

  /// Return the i-th number of this dataset's random sequence
  std::uint64_t random(std::uint64_t i) const;

  /// Return that number as one in [0, 1)
  double uniform(std::uint64_t i) const;
};

/// Make the context of a dataset, with a seed derived from all of the arguments
IRON_API GenerationContext generation_context(std::uint64_t seed, std::string suite,
                                              std::string name, DatasetKey dataset);

}  // namespace iron::measure
