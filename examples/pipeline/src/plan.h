// The host's side of the pipeline: every buffer, binding and dispatch, with no call to Metal.
//
// An application encodes this plan into a command buffer, and the test gives the same plan to Iron.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "parameters.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  SCALES = 3,
  PICTURES_BUFFER = 0,  // The reference and then the distorted picture, at 8 bits a sample.
  SCORE_BUFFER = 1,     // The numerator and the denominator.
  PARAMETERS_INDEX = 3,
  PLAN_BUFFERS = 3 + (2 * SCALES),
  PLAN_DISPATCHES = 1 + (2 * SCALES),
};

struct Settings {
  unsigned width;  // This and the height are multiples of 2 to the power of SCALES.
  unsigned height;
  unsigned noise;    // For each sample of the picture.
  bool skip_scale0;  // Leave the finest scale out of the numerator.
};

enum Element { ELEMENT_U8, ELEMENT_I16, ELEMENT_I32, ELEMENT_U32, ELEMENT_U64 };

struct PlanBuffer {
  enum Element element;
  size_t length;
};

struct Binding {
  unsigned buffer;
  size_t byte_offset;
};

struct Dispatch {
  const char* kernel;
  unsigned threads[3];
  unsigned group[3];
  size_t threadgroup_bytes;
  unsigned binding_count;
  struct Binding bindings[PARAMETERS_INDEX];
  union {
    struct BandSize size;
    struct Conclusion conclusion;
  } parameters;
};

struct Plan {
  struct PlanBuffer buffers[PLAN_BUFFERS];
  struct Dispatch dispatches[PLAN_DISPATCHES];
};

struct Plan make_plan(struct Settings settings);

#ifdef __cplusplus
}
#endif
