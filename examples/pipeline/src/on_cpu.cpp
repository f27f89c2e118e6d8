#include "on_cpu.h"

#include <algorithm>
#include <cstdlib>

namespace {

// Replaces a picture with the sums of its 2x2 blocks, and returns their differences.
Picture split(Picture& picture) {
  Picture low(picture.size() / 2);
  Picture detail(low.size());
  for (std::size_t y = 0; y < low.size(); ++y) {
    const std::vector<int>& top = picture[2 * y];
    const std::vector<int>& bottom = picture[(2 * y) + 1];
    for (std::size_t x = 0; x < top.size(); x += 2) {
      low[y].push_back(top[x] + bottom[x] + top[x + 1] + bottom[x + 1]);
      detail[y].push_back(top[x] + bottom[x] - top[x + 1] - bottom[x + 1]);
    }
  }
  picture = low;
  return detail;
}

int kept(int reference, int distorted) {
  return std::abs(std::clamp(distorted, std::min(reference, 0), std::max(reference, 0)));
}

int mask_at(const Picture& reference, const Picture& distorted, std::size_t y, std::size_t x) {
  int artefacts = 0;
  for (const std::size_t row : {y - 1, y, y + 1}) {
    for (const std::size_t column : {x - 1, x, x + 1}) {
      if (row >= reference.size() || column >= reference[row].size()) continue;
      const int sample = distorted[row][column];
      artefacts += std::abs(sample) - kept(reference[row][column], sample);
    }
  }
  return (artefacts + 8) / 16;
}

std::uint64_t energy(int detail) { return static_cast<std::uint64_t>(((detail * detail) + 4) / 8); }

}  // namespace

Score score_on_cpu(Picture reference, Picture distorted, const Settings& settings) {
  const std::uint64_t floor = std::uint64_t{settings.width} * settings.height * settings.noise;
  Score score{floor, floor};
  for (unsigned scale = 0; scale < SCALES; ++scale) {
    const Picture before = split(reference);
    const Picture after = split(distorted);
    for (std::size_t y = 0; y < before.size(); ++y) {
      for (std::size_t x = 0; x < before[y].size(); ++x) {
        const int visible = kept(before[y][x], after[y][x]) - mask_at(before, after, y, x);
        if (scale > 0 || !settings.skip_scale0) score.numerator += energy(std::max(visible, 0));
        score.denominator += energy(before[y][x]);
      }
    }
  }
  return score;
}
