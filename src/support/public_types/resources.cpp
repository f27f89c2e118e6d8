#include <iron/resources.h>

#include "support/text.h"

namespace iron {

std::string to_string(const Resources& resources) {
  std::string text = formatted("{} on {}: {}, ", resources.kernel, resources.architecture,
                               counted(resources.registers, "register"));
  text += resources.spill_store_bytes + resources.spill_load_bytes == 0
              ? "no spills"
              : formatted("spills of {} B stored and {} B loaded", resources.spill_store_bytes,
                          resources.spill_load_bytes);
  if (resources.stack_bytes > 0) text += formatted(", {} B of stack", resources.stack_bytes);
  text += formatted(", {} B shared, ", resources.shared_bytes);
  text +=
      resources.occupancy && resources.resident_groups
          ? formatted("{:.0f}% occupancy ({} of {} threads)", 100 * *resources.occupancy,
                      counted(*resources.resident_groups, "group"), resources.threads)
          : formatted("occupancy unknown (Iron lacks the limits of {})", resources.architecture);
  return resources.advice.empty() ? text : formatted("{}\n{}", text, resources.advice);
}

}  // namespace iron
