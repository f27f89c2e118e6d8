#include <iron/measure/generator.h>

#include <utility>

#include "support/hash.h"

namespace iron::measure {

std::uint64_t derive_seed(std::uint64_t seed, std::string_view name, std::uint64_t index) {
  return random_at(random_at(seed, 0) ^ hash64(name), index);
}

std::uint64_t measurement_seed(std::uint64_t seed, std::uint64_t repetition, std::uint64_t block) {
  return derive_seed(derive_seed(seed, "repetition", repetition), "block", block);
}

std::string stable_fingerprint(std::string_view serialized) {
  return digest({serialized}).substr(0, 16);
}

std::uint64_t GenerationContext::random(std::uint64_t i) const { return random_at(seed, i); }

double GenerationContext::uniform(std::uint64_t i) const {
  return static_cast<double>(random(i) >> 11) * 0x1p-53;
}

GenerationContext generation_context(std::uint64_t seed, std::string suite, std::string name,
                                     DatasetKey dataset) {
  const std::uint64_t of_scale = derive_seed(derive_seed(seed, suite, 0), name, dataset.scale);
  return {derive_seed(of_scale, "dataset", dataset.index), std::move(suite), std::move(name),
          dataset};
}

}  // namespace iron::measure
