// What the host and the kernels agree on. This is both C and Metal, and `long` has 64 bits in each.
#pragma once

enum {
  MASK_SHIFT = 4,    // The artefacts around a sample, over 16, hide that much of its detail.
  ENERGY_SHIFT = 3,  // Squares are scaled down by 8 before they are summed.
  SLOT_LENGTH = 2,   // Each group leaves a numerator and a denominator.
};

// The size of one picture's bands at one scale. The reference comes first, and then the distorted.
struct BandSize {
  unsigned width;
  unsigned height;
};

struct Conclusion {
  unsigned long noise_floor;  // Added to both sums, so that a flat picture scores 1.
  unsigned slots;
  unsigned first_numerator;  // The slots before this one count only in the denominator.
};
