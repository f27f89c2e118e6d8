// Runs the plan through Iron, and requires exactly the CPU's score.
#include <iron/iron.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <random>

#include "on_cpu.h"
#include "plan.h"

using namespace iron;

namespace {

std::string name_of(unsigned buffer) {
  return buffer == SCORE_BUFFER ? "score" : "buffer " + std::to_string(buffer);
}

template <class Struct>
std::vector<std::uint8_t> bytes_of(const Struct& value) {
  std::vector<std::uint8_t> bytes(sizeof value);
  std::memcpy(bytes.data(), &value, sizeof value);
  return bytes;
}

Kernel kernel_of(const Dispatch& dispatch) {
  return metal_kernel("metal/detail.metal", dispatch.kernel);
}

// Does what an application does with a compute encoder.
void encode(const Dispatch& dispatch, const std::string& parameters, TestSetup& setup) {
  for (unsigned index = 0; index < dispatch.binding_count; ++index) {
    const Binding& binding = dispatch.bindings[index];
    setup.view(static_cast<int>(index), name_of(binding.buffer), binding.byte_offset);
  }
  setup.input(TestBuffer::from_vec(parameters, bytes_of(dispatch.parameters), u8))
      .view(PARAMETERS_INDEX, parameters);
  if (dispatch.threadgroup_bytes > 0) setup.threadgroup_memory(0, dispatch.threadgroup_bytes);
  setup.threads({dispatch.threads[0], dispatch.threads[1], dispatch.threads[2]},
                {dispatch.group[0], dispatch.group[1], dispatch.group[2]});
}

// Returns a picture of noise, and a copy with a little more.
std::array<Picture, 2> make_pictures(const Settings& settings) {
  std::minstd_rand random(settings.width);
  std::array<Picture, 2> pictures{Picture(settings.height), Picture(settings.height)};
  for (unsigned y = 0; y < settings.height; ++y) {
    for (unsigned x = 0; x < settings.width; ++x) {
      const int sample = pictures[0][y].emplace_back(random() % 256);
      pictures[1][y].push_back(std::clamp(sample + static_cast<int>(random() % 61) - 30, 0, 255));
    }
  }
  return pictures;
}

TestSetup parity(const Settings& settings) {
  const Plan plan = make_plan(settings);
  const std::array<Picture, 2> pictures = make_pictures(settings);
  std::vector<std::uint8_t> samples;
  for (const Picture& picture : pictures) {
    for (const std::vector<int>& row : picture)
      samples.insert(samples.end(), row.begin(), row.end());
  }
  samples.resize(plan.buffers[PICTURES_BUFFER].length);

  TestSetup setup(kernel_of(plan.dispatches[0]));
  setup.input(TestBuffer::from_vec(name_of(PICTURES_BUFFER), samples, u8));
  for (unsigned buffer = SCORE_BUFFER + 1; buffer < PLAN_BUFFERS; ++buffer) {
    // Scratch memory starts as rubbish, as it may on a device.
    constexpr std::array dtypes{u8, i16, i32, u32, u64};
    const auto [element, length] = plan.buffers[buffer];
    setup.input(TestBuffer::random(name_of(buffer), length, dtypes.at(element)));
  }
  for (unsigned step = 0; step < PLAN_DISPATCHES; ++step) {
    if (step > 0) setup.then(kernel_of(plan.dispatches[step]));
    encode(plan.dispatches[step], "parameters " + std::to_string(step), setup);
  }
  // Iron compares integers with ==.
  const Score score = score_on_cpu(pictures[0], pictures[1], settings);
  setup.expected(TestBuffer::from_vec(name_of(SCORE_BUFFER), bytes_of(score), u64));
  return setup.shape({settings.height, settings.width});
}

}  // namespace

IRON_TEST("parity/every scale", u64) { return parity({104, 72, 0, false}); }
IRON_TEST("parity/skip scale 0", u64) { return parity({104, 72, 0, true}); }
IRON_TEST("parity/noise floor", u64) { return parity({104, 72, 1'000'003, false}); }
IRON_TEST("parity/smallest", u64) { return parity({8, 8, 1, false}); }
