#include "plan.h"

#include <stdint.h>

enum { SLOTS_BUFFER = 2, FIRST_BAND_BUFFER = 3, SIMD_WIDTH = 32, MEASURE_GROUP = 128 };

static const char* const split_kernels[SCALES] = {"split_8", "split_16", "split_32"};

struct Plan make_plan(struct Settings settings) {
  struct Plan plan = {0};
  struct Dispatch* next = plan.dispatches;
  const size_t samples = (size_t)settings.width * settings.height;
  struct Conclusion conclusion = {.noise_floor = samples * settings.noise};
  unsigned planes = PICTURES_BUFFER;

  for (unsigned scale = 0; scale < SCALES; ++scale) {
    const struct BandSize size = {settings.width >> (scale + 1), settings.height >> (scale + 1)};
    const size_t area = (size_t)size.width * size.height;
    const bool is_narrow = scale == 0;  // Only the first sums are sure to fit in 16 bits.
    const unsigned low = FIRST_BAND_BUFFER + (2 * scale);
    const unsigned detail = low + 1;
    plan.buffers[low] = (struct PlanBuffer){is_narrow ? ELEMENT_I16 : ELEMENT_I32, 2 * area};
    plan.buffers[detail] = plan.buffers[low];
    *next++ = (struct Dispatch){.kernel = split_kernels[scale],
                                .threads = {size.width, size.height, 2},
                                .group = {16, 8, 1},
                                .binding_count = 3,
                                .bindings = {{planes, 0}, {low, 0}, {detail, 0}},
                                .parameters.size = size};

    const unsigned groups = (unsigned)((area + MEASURE_GROUP - 1) / MEASURE_GROUP);
    const size_t slot_bytes = SLOT_LENGTH * sizeof(uint32_t);
    *next++ = (struct Dispatch){
        .kernel = is_narrow ? "measure_16" : "measure_32",
        .threads = {groups * MEASURE_GROUP, 1, 1},
        .group = {MEASURE_GROUP, 1, 1},
        .threadgroup_bytes = MEASURE_GROUP / SIMD_WIDTH * slot_bytes,
        .binding_count = 3,
        .bindings = {{detail, 0},
                     {detail, area * (is_narrow ? sizeof(int16_t) : sizeof(int32_t))},
                     {SLOTS_BUFFER, conclusion.slots * slot_bytes}},
        .parameters.size = size};
    conclusion.slots += groups;
    if (scale == 0 && settings.skip_scale0) conclusion.first_numerator = conclusion.slots;
    planes = low;
  }

  plan.buffers[PICTURES_BUFFER] = (struct PlanBuffer){ELEMENT_U8, 2 * samples};
  plan.buffers[SCORE_BUFFER] = (struct PlanBuffer){ELEMENT_U64, 2};
  plan.buffers[SLOTS_BUFFER] =
      (struct PlanBuffer){ELEMENT_U32, (size_t)SLOT_LENGTH * conclusion.slots};
  *next = (struct Dispatch){.kernel = "conclude",
                            .threads = {1, 1, 1},
                            .group = {1, 1, 1},
                            .binding_count = 2,
                            .bindings = {{SLOTS_BUFFER, 0}, {SCORE_BUFFER, 0}},
                            .parameters.conclusion = conclusion};
  return plan;
}
