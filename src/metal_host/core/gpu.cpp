#include "metal_host/core/gpu.h"

#include <algorithm>

#include "metal_host/core/session.h"
#include "metal_host/core/stop.h"

namespace iron::metal_host {
namespace {

using State = CommandBuffer::State;
using namespace std::chrono_literals;

// A callback tells the host that work is done. On `sim` it comes this late, so that a host which
// goes on without it is caught.
constexpr auto callback_delay = 5ms;

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

bool is_allowed(FindingKind kind) {
  const std::vector<FindingKind> allowed = Session::get().launcher.options().allowed;
  return std::ranges::count(allowed, kind) + std::ranges::count(allowed, general_kind(kind)) > 0;
}

}  // namespace

// Holds the lock. At its end, what is then in flight is guarded, and other threads may go on.
class Gpu::Turn {
 public:
  explicit Turn(Gpu& gpu) : gpu_(&gpu), lock_(gpu.mutex_) {}
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    guard();
    const auto dropped = std::exchange(gpu_->dropped_, {});
    lock_.unlock();
    gpu_->changed_.notify_all();
  }

  /// Return whether the condition came to hold
  template <class Condition>
  bool wait(const Condition& condition, std::chrono::milliseconds timeout = forever) {
    if (condition()) return true;
    guard();
    return gpu_->changed_.wait_for(lock_, timeout, condition);
  }

 private:
  void guard() {
    if (gpu_->guards_pages_) gpu_->guards_.set(gpu_->hazards_.busy_pages());
  }

  Gpu* gpu_;
  std::unique_lock<std::recursive_mutex> lock_;
};

Gpu::Gpu()
    : checks_(Session::get().checks),
      guards_pages_(checks_ && !is_allowed(FindingKind::host_race)),
      guards_(mutex_, [](std::uintptr_t address, bool is_write) {
        return get().hazards_.check_host(address, is_write);
      }) {}

Gpu& Gpu::get() {
  static auto* const gpu = new Gpu;
  return *gpu;
}

void Gpu::enqueue(const CommandBufferRef& buffer) {
  const std::scoped_lock lock(mutex_);
  if (buffer->state != State::new_made) return;
  buffer->state = State::enqueued;
  if (buffer->queue->waiting.empty()) busy_queues_.push_back(buffer->queue);
  buffer->queue->waiting.push_back(buffer);
}

void Gpu::commit(const CommandBufferRef& buffer) {
  const Turn turn(*this);
  enqueue(buffer);
  buffer->state = State::committed;
  std::ranges::copy(buffer->queue->residency_sets, std::back_inserter(buffer->residency_sets));
  buffer->is_scheduled = !buffer->on_scheduled;
  if (!buffer->is_scheduled) {
    buffer->queue->post({}, [this, buffer] {
      std::exchange(buffer->on_scheduled, {})();
      const Turn later(*this);
      buffer->is_scheduled = true;
    });
  }
  advance();
}

void Gpu::advance() {
  or_stop([&] {
    // One queue's signal may be what another waits for.
    while (std::ranges::any_of(busy_queues_, [&](const auto& queue) { return advance(*queue); })) {
    }
  });
  std::erase_if(busy_queues_, [](const auto& queue) { return queue->waiting.empty(); });
}

// Returns whether it did anything.
bool Gpu::advance(Queue& queue) {
  if (queue.waiting.empty() || queue.waiting.front()->state != State::committed) return false;
  const CommandBufferRef buffer = queue.waiting.front();
  if (buffer->start_seconds == 0) buffer->start_seconds = now();
  if (!buffer->steps.empty()) {
    if (const auto* event_step = std::get_if<EventStep>(&buffer->steps.front())) {
      if (!step(*buffer, *event_step)) return false;
    } else {
      run(*buffer, std::get<std::shared_ptr<const Pass>>(buffer->steps.front()));
    }
    buffer->steps.pop_front();
    return true;
  }
  buffer->end_seconds = now();
  buffer->state = State::executed;
  buffer->end = join(queue);
  queue.waiting.pop_front();
  queue.executed.push_back(buffer);
  if (!checks_) {
    complete(buffer);
  } else if (buffer->on_completed) {
    queue.post(callback_delay, [this, buffer] { state_of(buffer); });
  }
  // A full queue would have kept the host from making this command buffer.
  if (queue.executed.size() > queue.most_in_flight)
    complete(CommandBufferRef(queue.executed.front()));
  return true;
}

WorkId Gpu::join(Queue& queue) {
  if (!checks_) return 0;
  queue.so_far = {hazards_.add_point(std::move(queue.so_far))};
  return queue.so_far.front();
}

// A signal follows all earlier work of its queue, and all later work follows a wait.
bool Gpu::step(CommandBuffer& buffer, const EventStep& step) {
  Queue& queue = *buffer.queue;
  Event& event = *step.event;
  if (step.is_signal) {
    // An earlier signal of as much would end any wait that this one does.
    if (checks_ && signal_for(event, step.value) == 0)
      event.signals.emplace(step.value, join(queue));
    event.value = std::max(event.value, step.value);
    call_listeners(step.event);
    return true;
  }
  if (event.value < step.value) return false;
  if (!checks_) return true;
  queue.last_wait = hazards_.add_point({queue.last_wait, signal_for(event, step.value)});
  queue.so_far.push_back(queue.last_wait);
  return true;
}

void Gpu::run(CommandBuffer& buffer, const std::shared_ptr<const Pass>& pass) {
  Queue& queue = *buffer.queue;
  const ResidencySets& sets = buffer.residency_sets;
  if (checks_) {
    guards_.lift();
    queue.so_far.push_back(hazards_.begin_pass(pass, &queue, {queue.last_wait}));
  }
  for (const auto& command : pass->commands) {
    Footprint footprint;
    if (const auto* dispatch = std::get_if<Dispatch>(&command)) {
      if (std::optional<Error> failure = execute(*dispatch, footprint))
        buffer.error = std::move(failure);
      if (checks_) hazards_.add_command(dispatch->origin, std::move(footprint), sets);
    } else if (const auto* blit = std::get_if<Blit>(&command)) {
      execute(*blit, footprint);
      if (checks_) hazards_.add_command(blit->origin, std::move(footprint), sets);
    } else if (checks_) {
      hazards_.add_barrier(std::get<Barrier>(command));
    }
  }
}

// A queue's command buffers complete in order, and so do their handlers.
void Gpu::complete(const CommandBufferRef& buffer) {
  Queue& queue = *buffer->queue;
  hazards_.retire(buffer->end);
  while (buffer->state == State::executed) {
    const CommandBufferRef oldest = std::move(queue.executed.front());
    queue.executed.pop_front();
    oldest->state = State::completed;
    if (++queue.unfinished == 1 && !oldest->on_completed) {
      finish(*oldest);
      continue;
    }
    queue.post({}, [this, oldest] {
      {
        const Turn after_the_guards_are_lifted(*this);
      }
      if (oldest->on_completed) std::exchange(oldest->on_completed, {})();
      const Turn turn(*this);
      finish(*oldest);
    });
  }
}

void Gpu::finish(CommandBuffer& buffer) {
  buffer.state = State::finished;
  --buffer.queue->unfinished;
  dropped_.push_back(std::move(buffer.retained));
}

State Gpu::state_of(const CommandBufferRef& buffer) {
  const Turn turn(*this);
  if (buffer->state == State::executed) complete(buffer);
  return buffer->state;
}

State Gpu::known_state_of(const CommandBuffer& buffer) {
  const std::scoped_lock lock(mutex_);
  return buffer.state;
}

void Gpu::wait_until_scheduled(const CommandBufferRef& buffer) {
  Turn(*this).wait([&] { return buffer->is_scheduled; });
}

void Gpu::wait_until_finished(const CommandBufferRef& buffer) {
  Turn turn(*this);
  turn.wait([&] { return buffer->state >= State::executed; });
  if (buffer->state == State::executed) complete(buffer);
  turn.wait([&] { return buffer->state == State::finished && buffer->is_scheduled; });
}

void Gpu::set_value(const std::shared_ptr<Event>& event, std::uint64_t value) {
  const Turn turn(*this);
  event->value = event->settled = value;
  event->signals.clear();
  call_listeners(event);
  advance();
}

// Returns the work in flight that a wait for this value follows, or 0.
WorkId Gpu::signal_for(Event& event, std::uint64_t value) const {
  std::erase_if(event.signals, [&](const auto& signal) {
    if (hazards_.is_in_flight(signal.second)) return false;
    event.settled = std::max(event.settled, signal.first);
    return true;
  });
  const auto signal = event.signals.lower_bound(value);
  return value > event.settled && signal != event.signals.end() ? signal->second : 0;
}

std::uint64_t Gpu::value_of(Event& event) {
  const Turn turn(*this);
  hazards_.retire(signal_for(event, event.value));
  return event.value;
}

bool Gpu::wait_for(Event& event, std::uint64_t value, std::chrono::milliseconds timeout) {
  Turn turn(*this);
  if (!turn.wait([&] { return event.value >= value; }, timeout)) return false;
  hazards_.retire(signal_for(event, value));
  return true;
}

void Gpu::listen(const std::shared_ptr<Event>& event, Event::Listener listener) {
  const Turn turn(*this);
  event->listeners.push_back(std::move(listener));
  call_listeners(event);
}

void Gpu::call_listeners(const std::shared_ptr<Event>& event) {
  std::erase_if(event->listeners, [&](const Event::Listener& listener) {
    if (listener.value > event->value) return false;
    listener.post(checks_ ? callback_delay : 0ms, [this, event, listener] {
      wait_for(*event, listener.value, {});
      listener.callback();
    });
    return true;
  });
}

void Gpu::set_resident(Queue& queue, const std::shared_ptr<const ResidencySet>& set,
                       bool is_resident) {
  const std::scoped_lock lock(mutex_);
  std::erase(queue.residency_sets, set);
  if (is_resident) queue.residency_sets.push_back(set);
}

void Gpu::release(const ResourceRef& resource) {
  resource->is_released = true;
  if (!checks_ || resource.use_count() == 1) return;
  const std::scoped_lock lock(mutex_);
  hazards_.check_release(resource);
}

}  // namespace iron::metal_host
