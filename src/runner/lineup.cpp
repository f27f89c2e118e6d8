#include "runner/lineup.h"

#include <algorithm>

#include "events/records.h"
#include "events/request.h"
#include "runner/names.h"
#include "support/errors.h"

namespace iron::runner {
namespace {

bool is_alike(const BufferSource* a, const BufferSource& b) {
  return a != nullptr && a->size() == b.size() && a->dtype() == b.dtype();
}

// Another checkout may have renamed or reshaped its buffers, and then its results say nothing.
bool has_same_data(const detail::SetupData& rival, const detail::SetupData& own) {
  const auto is_within = [](const detail::SetupData& inner, const detail::SetupData& outer) {
    return std::ranges::all_of(inner.buffers, [&](const BufferSource& buffer) {
      const bool is_scratch = buffer.is_zeros() && !inner.outputs.contains(buffer.name());
      return is_scratch || is_alike(detail::find_buffer(outer.buffers, buffer.name()), buffer);
    });
  };
  return is_within(rival, own) && is_within(own, rival);
}

// Gives a rival the bench's buffers. It keeps only those of its own that the bench has none like.
void lend_buffers(detail::SetupData& rival, const detail::SetupData& own, bool is_compared) {
  for (const BufferSource& buffer : own.buffers) {
    const auto namesake = std::ranges::find(rival.buffers, buffer.name(), &BufferSource::name);
    if (namesake == rival.buffers.end()) {
      rival.buffers.push_back(buffer);
    } else if (is_alike(&*namesake, buffer)) {
      *namesake = buffer;
    } else if (is_compared && (own.outputs.contains(buffer.name()) || !buffer.is_zeros())) {
      throw usage_error("its buffer '{}' has {} {} elements, and the bench's has {} {}",
                        buffer.name(), namesake->size(), to_string(namesake->dtype()),
                        buffer.size(), to_string(buffer.dtype()));
    }
  }
}

}  // namespace

Lineup::Lineup(detail::SetupData setup, const std::shared_ptr<device::Backend>& backend,
               Workload::Warn warn, Announce announce)
    : warn_(std::move(warn)), announce_(std::move(announce)), is_alone_(setup.rivals.empty()) {
  const std::vector<detail::Rival> rivals = std::exchange(setup.rivals, {});
  const std::string baseline = setup.baseline;
  const std::string name(events::own_implementation);
  on_behalf_of(name, [&] {
    entrants_.push_back({name, std::make_unique<Workload>(std::move(setup), backend, warn_)});
  });
  for (const detail::Rival& rival : rivals) {
    if (rival.name == baseline) baseline_ = entrants_.size();
    on_behalf_of(rival.name, [&] { add_rival(rival, backend); });
  }
}

void Lineup::on_behalf_of(const std::string& name, const std::function<void()>& step) const {
  announce_(name);
  try {
    step();
  } catch (const Error& error) {
    if (name == events::own_implementation) throw;
    throw Error(error.kind(), formatted("the rival '{}': {}", on_one_line(name), error.what()));
  }
  if (!is_alone_) announce_("");
}

void Lineup::add_rival(const detail::Rival& rival,
                       const std::shared_ptr<device::Backend>& backend) {
  const Workload& model = *own().workload;
  detail::SetupData setup = *rival.setup;
  const bool is_compared =
      rival.name != events::other_checkout || has_same_data(setup, model.setup());
  if (!is_compared) warn_("the other checkout has other buffers, so results are not compared");
  lend_buffers(setup, model.setup(), is_compared);
  entrants_.push_back({rival.name,
                       std::make_unique<Workload>(std::move(setup), backend, warn_,
                                                  rival.shares_launch ? &model : nullptr),
                       is_compared});
}

void Lineup::wait_for_compiler() {
  for (const Entrant& entrant : entrants_)
    on_behalf_of(entrant.name, [&] { entrant.workload->wait_for_compiler(); });
}

void Lineup::allocate(bool shared) {
  std::set<std::string> bound;
  for (const Entrant& entrant : entrants_) {
    on_behalf_of(entrant.name, [&] {
      entrant.workload->allocate(shared ? own().workload->buffers() : Buffers());
    });
    bound.merge(entrant.workload->bound_buffers());
  }
  own().workload->warn_of_unbound(bound);
}

}  // namespace iron::runner
