#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "harness/workload/workload.h"

namespace iron::runner {

/// One implementation of a bench
struct Implementation {
  std::string name;
  std::unique_ptr<Workload> workload;
};

/// A bench's own kernel and its rivals. It goes through the same three steps as a `Workload`.
class Implementations {
 public:
  /// Is told whose turn it is, or "" for nobody's, so that a crash is blamed on the right one
  using Announce = std::function<void(std::string_view implementation)>;

  Implementations(detail::SetupData setup, const std::shared_ptr<device::Backend>& backend,
                  Workload::Warn warn, Announce announce);

  void wait_for_compiler();

  /// If `shared`, a buffer that a rival has in common with the bench is the very same memory
  void allocate(bool shared);

  /// Take an untimed step for one implementation. If it throws, the turn stays that
  /// implementation's.
  void on_behalf_of(const std::string& name, const std::function<void()>& step) const;

  /// Return them all. The bench's own kernel is the first.
  const std::vector<Implementation>& all() const { return all_; }

  const Implementation& own() const { return all_.front(); }
  const Implementation& baseline() const { return all_[baseline_]; }

 private:
  void add_rival(const detail::Rival& rival, const std::shared_ptr<device::Backend>& backend);

  Workload::Warn warn_;
  Announce announce_;
  bool is_alone_;
  std::vector<Implementation> all_;
  std::size_t baseline_ = 0;
};

}  // namespace iron::runner
