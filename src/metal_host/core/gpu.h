// The device's queues. The thread that lets a command buffer start is the one that runs it.
//
// On `sim`, what has run counts as complete only once the host asks, waits or is called back, so
// that a host which does not wait is found out whatever its timing.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>

#include "metal_host/core/hazards.h"
#include "metal_host/core/page_guards.h"

namespace iron::metal_host {

inline constexpr std::chrono::milliseconds forever = std::chrono::years(100);

using Callback = std::function<void()>;

/// Runs a callback on another thread after a delay. Those with none run in order.
using Poster = std::function<void(std::chrono::nanoseconds delay, Callback callback)>;

struct Event {
  struct Listener {
    std::uint64_t value;
    Poster post;
    Callback callback;
  };

  std::uint64_t value = 0;
  std::multimap<std::uint64_t, WorkId> signals;  ///< By the GPU, that the host has not seen
  std::uint64_t settled = 0;  ///< A wait for no more than this needs none of those
  std::vector<Listener> listeners;
};

struct EventStep {
  std::shared_ptr<Event> event;
  std::uint64_t value;
  bool is_signal;  ///< Or else a wait
};

struct Queue;

/// The host fills this in, and from `commit` on only `Gpu` may touch it
struct CommandBuffer {
  enum class State : std::uint8_t { new_made, enqueued, committed, executed, completed, finished };

  std::shared_ptr<Queue> queue;
  std::deque<std::variant<std::shared_ptr<const Pass>, EventStep>> steps = {};
  ResidencySets residency_sets = {};
  Callback on_scheduled = {};
  Callback on_completed = {};
  std::shared_ptr<const void> retained = {};  ///< Until it is finished, which follows that call

  State state = State::new_made;
  bool is_scheduled = false;  ///< Whether that call is over
  std::optional<Error> error = {};
  double start_seconds = 0;
  double end_seconds = 0;
  WorkId end = 0;
};

using CommandBufferRef = std::shared_ptr<CommandBuffer>;

struct Queue {
  Poster post;
  std::size_t most_in_flight;

  ResidencySets residency_sets = {};
  std::deque<CommandBufferRef> waiting = {};
  std::deque<CommandBufferRef> executed = {};  ///< And not yet complete
  std::size_t unfinished = 0;                  ///< Of those that are complete
  std::vector<WorkId> so_far = {};             ///< These follow all of its work
  WorkId last_wait = 0;
};

/// Any thread may call it
class Gpu {
 public:
  static Gpu& get();

  void enqueue(const CommandBufferRef& buffer);
  void commit(const CommandBufferRef& buffer);

  /// The host has seen a state that this returns
  CommandBuffer::State state_of(const CommandBufferRef& buffer);

  /// Return the state as the host already knows it
  CommandBuffer::State known_state_of(const CommandBuffer& buffer);

  void wait_until_scheduled(const CommandBufferRef& buffer);
  void wait_until_finished(const CommandBufferRef& buffer);

  void set_value(const std::shared_ptr<Event>& event, std::uint64_t value);
  std::uint64_t value_of(Event& event);
  bool wait_for(Event& event, std::uint64_t value, std::chrono::milliseconds timeout);
  void listen(const std::shared_ptr<Event>& event, Event::Listener listener);

  void set_resident(Queue& queue, const std::shared_ptr<const ResidencySet>& set, bool is_resident);

  /// The host has dropped its last reference
  void release(const ResourceRef& resource);

 private:
  class Turn;

  Gpu();
  void advance();
  bool advance(Queue& queue);
  bool step(CommandBuffer& buffer, const EventStep& step);
  void run(CommandBuffer& buffer, const std::shared_ptr<const Pass>& pass);
  WorkId join(Queue& queue);
  void complete(const CommandBufferRef& buffer);
  void finish(CommandBuffer& buffer);
  void call_listeners(const std::shared_ptr<Event>& event);
  WorkId signal_for(Event& event, std::uint64_t value) const;

  bool checks_;
  bool guards_pages_;
  std::recursive_mutex mutex_;
  std::condition_variable_any changed_;
  std::vector<std::shared_ptr<Queue>> busy_queues_;
  Hazards hazards_;
  PageGuards guards_;
  std::vector<std::shared_ptr<const void>> dropped_;  // Freeing them runs the host's code.
};

}  // namespace iron::metal_host
