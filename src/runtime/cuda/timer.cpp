#include "runtime/cuda/timer.h"

#include <array>
#include <bit>

#include "runtime/cuda/kernel_code.h"

namespace iron::device::cuda {
namespace {

// It gives up after about a second, since work that synchronises or fills the launch queue would
// wait for it in turn.
constexpr const char* blocker_source = R"(
extern "C" __global__ void hold_stream(const volatile unsigned* is_open, unsigned* gave_up) {
  const long long start = clock64();
  while (*is_open == 0 && clock64() - start < 2000000000) {
  }
  *gave_up = *is_open == 0;
}
)";

struct Gate {
  unsigned is_open;
  unsigned gave_up;
};

// Keeps the blocker spinning for as long as it lives, and releases it on every path.
class ClosedGate {
 public:
  explicit ClosedGate(Gate& gate) : is_open_(&gate.is_open) { set(0); }
  ClosedGate(const ClosedGate&) = delete;
  ClosedGate& operator=(const ClosedGate&) = delete;
  ~ClosedGate() { set(1); }

 private:
  void set(unsigned value) const { __atomic_store_n(is_open_, value, __ATOMIC_SEQ_CST); }

  unsigned* is_open_;
};

}  // namespace

Timer::Timer(const Context& context, const CodeStore& store)
    : flush_bytes_(context.gpu().attribute(Attribute::l2_bytes)),
      flush_buffer_(context.allocate(flush_bytes_)),
      gate_(context.allocate_mapped(sizeof(Gate))),
      blocker_(
          context.load_function(blocker_code(context.gpu().capability(), store), "hold_stream")),
      start_(context.create_event()),
      stop_(context.create_event()),
      clock_(context.gpu()) {}

std::string Timer::blocker_code(int capability, const CodeStore& store) {
  return code_for("hold_stream", blocker_source, {capability}, store);
}

Sample Timer::time(const std::function<void(Stream)>& work, Hold hold) const {
  const Driver& driver = Driver::get();
  Gate& gate = *static_cast<Gate*>(gate_.get());
  driver.fill(std::bit_cast<DevicePointer>(flush_buffer_.get()), 0, flush_bytes_, nullptr);
  {
    const ClosedGate closed(gate);
    std::array<void*, 2> words{&gate.is_open, &gate.gave_up};
    std::array<void*, 2> parameters{static_cast<void*>(words.data()),
                                    static_cast<void*>(&words[1])};
    if (hold == Hold::stream)
      driver.launch(blocker_.get(), 1, 1, 1, 1, 1, 1, 0, nullptr, parameters.data(), nullptr);
    driver.record_event(start_.get(), nullptr);
    work({});
    driver.record_event(stop_.get(), nullptr);
  }
  driver.synchronize(nullptr);
  float milliseconds = 0;
  driver.elapsed_milliseconds(&milliseconds, start_.get(), stop_.get());
  Sample sample{.time = {1e3 * milliseconds}, .stalled = hold == Hold::stream && gate.gave_up != 0};
  if (const auto reading = clock_.read()) {
    sample.clock_mhz = reading->megahertz;
    sample.throttled = reading->is_throttled;
  }
  return sample;
}

}  // namespace iron::device::cuda
