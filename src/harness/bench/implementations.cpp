#include "harness/bench/implementations.h"

#include <algorithm>

#include "harness/job/gate.h"
#include "harness/job/names.h"
#include "measure/records/records.h"
#include "support/errors.h"

namespace iron::runner {
namespace {

bool is_alike(const BufferSource* a, const BufferSource& b) {
  return a != nullptr && a->size() == b.size() && a->dtype() == b.dtype();
}

// Another checkout may have renamed or reshaped its buffers, and then its results say nothing. Only
// scratch space may differ, and where no output is marked any buffer could be one.
void require_same_data(const detail::SetupData& other, const detail::SetupData& own) {
  const auto require_within = [&](const detail::SetupData& some, const detail::SetupData& all) {
    for (const BufferSource& buffer : some.buffers) {
      const std::string& name = buffer.name();
      if (other.outputs.contains(name) && !own.outputs.contains(name))
        throw not_compared(formatted("'{}' is an output only in the other checkout", name));
      const bool is_scratch =
          buffer.is_zeros() && !own.outputs.empty() && !own.outputs.contains(name);
      if (is_scratch || is_alike(detail::find_buffer(all.buffers, name), buffer)) continue;
      throw not_compared(formatted(
          "the checkouts differ in the buffer '{}', so their results cannot be compared", name));
    }
  };
  require_within(other, own);
  require_within(own, other);
}

// Gives a rival the bench's buffers. It keeps only those of its own that the bench has none like.
void lend_buffers(detail::SetupData& rival, const detail::SetupData& own) {
  for (const BufferSource& buffer : own.buffers) {
    const auto namesake = std::ranges::find(rival.buffers, buffer.name(), &BufferSource::name);
    if (namesake == rival.buffers.end()) {
      rival.buffers.push_back(buffer);
    } else if (is_alike(&*namesake, buffer)) {
      *namesake = buffer;
    } else if (own.outputs.contains(buffer.name()) || !buffer.is_zeros()) {
      throw usage_error("its buffer '{}' has {} {} elements, and the bench's has {} {}",
                        buffer.name(), namesake->size(), to_string(namesake->dtype()),
                        buffer.size(), to_string(buffer.dtype()));
    }
  }
}

}  // namespace

Implementations::Implementations(detail::SetupData setup,
                                 const std::shared_ptr<device::Backend>& backend,
                                 Workload::Warn warn, Announce announce)
    : warn_(std::move(warn)), announce_(std::move(announce)), is_alone_(setup.rivals.empty()) {
  const std::vector<detail::Rival> rivals = std::exchange(setup.rivals, {});
  const std::string baseline = setup.baseline;
  const std::string name(events::own_implementation);
  on_behalf_of(name, [&] {
    all_.push_back({name, std::make_unique<Workload>(std::move(setup), backend, warn_)});
  });
  for (const detail::Rival& rival : rivals) {
    if (rival.name == baseline) baseline_ = all_.size();
    if (rival.name == events::other_checkout)
      require_same_data(*rival.setup, own().workload->setup());
    on_behalf_of(rival.name, [&] { add_rival(rival, backend); });
  }
}

void Implementations::on_behalf_of(const std::string& name,
                                   const std::function<void()>& step) const {
  announce_(name);
  try {
    step();
  } catch (const Error& error) {
    if (name == events::own_implementation) throw;
    throw Error(error.kind(), formatted("the rival '{}': {}", on_one_line(name), error.what()));
  }
  if (!is_alone_) announce_("");
}

void Implementations::add_rival(const detail::Rival& rival,
                                const std::shared_ptr<device::Backend>& backend) {
  const Workload& model = *own().workload;
  detail::SetupData setup = *rival.setup;
  lend_buffers(setup, model.setup());
  all_.push_back({rival.name, std::make_unique<Workload>(std::move(setup), backend, warn_,
                                                         rival.shares_launch ? &model : nullptr)});
}

void Implementations::wait_for_compiler() {
  for (const Implementation& implementation : all_)
    on_behalf_of(implementation.name, [&] { implementation.workload->wait_for_compiler(); });
}

void Implementations::allocate(bool shared) {
  std::set<std::string> bound;
  for (const Implementation& implementation : all_) {
    on_behalf_of(implementation.name, [&] {
      implementation.workload->allocate(shared ? own().workload->buffers() : Buffers());
    });
    bound.merge(implementation.workload->bound_buffers());
  }
  own().workload->warn_of_unbound(bound);
}

}  // namespace iron::runner
