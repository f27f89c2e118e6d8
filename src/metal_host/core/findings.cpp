#include "metal_host/core/findings.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>

#include "measure/records/exit_status.h"
#include "metal_host/core/library.h"
#include "metal_host/core/record_stream.h"
#include "metal_host/core/session.h"
#include "metal_host/core/sources.h"
#include "metal_host/core/stop.h"
#include "runtime/sim/faults.h"
#include "runtime/sim/source_lines.h"
#include "support/baseline.h"

namespace iron::metal_host {
namespace {

namespace sim = device::sim;
using abi::host::Site;

void print(const std::string& text) { write_all(STDERR_FILENO, text + '\n'); }

std::vector<Remark> notes_for(const HostCall& call, std::string message) {
  const std::shared_ptr<const device::CodeStore> store = device::open_code_store();
  sim::SourceLines lines(*store);
  std::vector<Remark> notes;
  for (const abi::host::Location& location : call.site()) {
    notes.push_back({location.file, location.line, 0, std::exchange(message, "called from here"),
                     lines.text_of(location)});
  }
  return notes;
}

void print_error(std::string_view reason, const HostCall& call, std::string message) {
  print(formatted("iron: error: {}", reason));
  for (const Remark& note : notes_for(call, std::move(message))) {
    print(formatted("{}{}: note: {}", note.file, note.line != 0 ? formatted(":{}", note.line) : "",
                    note.message));
  }
}

std::string name_of(const Origin* origin) {
  return origin != nullptr && origin->pipeline ? origin->pipeline->reflection().name : "host";
}

void add_notes(const Origin& origin, Finding& finding) {
  std::ranges::move(notes_for(origin.call, origin.describe() + " was encoded here"),
                    std::back_inserter(finding.notes));
}

// Gathers the lines of a fault's sides, which may be in two libraries whose files have one name.
class Places {
 public:
  explicit Places(std::string_view rule) : sites_{Site{{std::string(rule)}}} {}

  sim::Remarked add(const Party& party) {
    const Origin* command = party.command;
    if (command == nullptr || !command->pipeline) {
      sites_.push_back((command != nullptr ? command->call : party.call).site());
    } else {
      sites_.push_back(command->pipeline->kernel().sites().at(party.site));
      for (abi::host::Location& location : sites_.back())
        take_text(*command->pipeline, location.file);
    }
    return {static_cast<std::uint32_t>(sites_.size() - 1), party.message};
  }

  /// Return nothing if it is allowed, or in the baseline
  std::vector<Finding> finding_of(const sim::Fault& fault) const {
    return sim::findings_of({fault}, sites_, Sources(files_), Session::get().launcher.options());
  }

 private:
  void take_text(const Pipeline& pipeline, std::string& file) {
    const auto own = pipeline.request().files.find(file);
    if (own == pipeline.request().files.end()) return;
    while (files_.try_emplace(file, own->second).first->second != own->second) file += " (another)";
  }

  std::vector<Site> sites_;
  Sources::Files files_;
};

class Findings {
 public:
  static Findings& all() {
    static auto* const findings = new Findings;
    return *findings;
  }

  bool add_launch(const Origin& origin, std::vector<Finding> found) {
    const std::scoped_lock lock(mutex_);
    results_.try_emplace(name_of(&origin));
    bool is_any_new = false;
    for (Finding& finding : found) {
      is_any_new |= add(std::move(finding), {&origin});
    }
    return is_any_new;
  }

  bool add_failure(const Origin& origin, const std::string& reason) {
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(results_[name_of(&origin)].failure, reason).empty()) return false;
    print_error(reason, origin.call, origin.describe() + " was encoded here");
    return true;
  }

  void add_fault(FindingKind kind, std::string_view rule, const Party& first,
                 const std::optional<Party>& second) {
    const std::scoped_lock lock(mutex_);
    const auto [known, is_new] = faults_.try_emplace(
        {kind, std::string(rule), side_of(first), side_of(second.value_or(first))});
    if (!is_new) {
      if (!known->second.empty()) ++folded_.at(known->second).finding.count;
      return;
    }
    Places places(formatted("{} {} {}", rule, name_of(first.command),
                            name_of(second.value_or(first).command)));
    sim::Fault fault{kind, 0, places.add(first)};
    if (second) fault.other = places.add(*second);
    for (Finding& finding : places.finding_of(fault)) {
      known->second = finding.fingerprint;
      std::vector<const Origin*> origins{first.command, second ? second->command : nullptr};
      std::erase_if(origins,
                    [](const Origin* origin) { return origin == nullptr || !origin->pipeline; });
      add(std::move(finding), origins);
    }
  }

  /// Return whether the run passed
  bool finish() {
    const std::scoped_lock lock(mutex_);
    if (::getpid() != process_) return true;  // A forked child has only its parent's findings.
    std::vector<std::string> kinds;
    for (const auto& [fingerprint, one] : folded_) {
      results_[one.name].findings.push_back(one.finding);
      kinds.emplace_back(to_string(one.finding.kind));
    }
    stream_.finish(results_);
    if (!kinds.empty()) {
      const std::size_t count = kinds.size();
      std::ranges::sort(kinds);
      kinds.erase(std::ranges::unique(kinds).begin(), kinds.end());
      print(formatted("iron: {} on {}: {}", counted(count, "finding"), Session::get().device,
                      join(kinds)));
    }
    return std::ranges::all_of(results_, [](const auto& one) { return one.second.passed(); });
  }

 private:
  struct Folded {
    std::string name;
    Finding finding;
  };
  using Side = std::tuple<std::string, std::uint32_t, HostCall>;

  static Side side_of(const Party& party) {
    return {name_of(party.command), party.site,
            party.command != nullptr ? party.command->call : party.call};
  }

  bool add(Finding finding, const std::vector<const Origin*>& origins) {
    const std::string name = name_of(origins.empty() ? nullptr : origins.front());
    results_[name].has_findings = true;
    if (const auto known = folded_.find(finding.fingerprint); known != folded_.end()) {
      known->second.finding.count += finding.count;
      return false;
    }
    for (const Origin* origin : origins) add_notes(*origin, finding);
    print(to_string(finding));
    if (const Path& baseline = Session::get().updated_baseline; !baseline.empty())
      add_to_baseline(baseline, std::span(&finding, 1));
    const std::string fingerprint = finding.fingerprint;
    folded_.emplace(fingerprint, Folded{name, std::move(finding)});
    return true;
  }

  std::mutex mutex_;
  pid_t process_ = ::getpid();
  RecordStream stream_{Session::get().records, Session::get().device};
  Results results_;
  std::map<std::string, Folded> folded_;  // By fingerprint.
  // Placing a fault is slow, so each remembers its fingerprint, or "" if it is not reported.
  std::map<std::tuple<FindingKind, std::string, Side, Side>, std::string> faults_;
};

std::atomic<bool> has_begun = false;

// Handlers run in reverse order, so this one follows all those of the host.
const int exit_handler = ::on_exit(
    [](int status, void* /*unused*/) {
      if (has_begun && !Findings::all().finish() && status == 0) std::exit(events::exit_failure);
    },
    nullptr);

}  // namespace

std::string Origin::describe() const {
  const std::string what = pipeline ? "the dispatch of " + name_of(this) : "the blit";
  return label.empty() ? what : formatted("{} in '{}'", what, label);
}

void begin_run() {
  or_stop([] { Findings::all(); });
  has_begun = true;
}

bool report_launch(const Origin& origin) {
  return Findings::all().add_launch(origin, Session::get().launcher.take_findings());
}

bool report_failure(const Origin& origin, const std::string& reason) {
  return Findings::all().add_failure(origin, reason);
}

void report(FindingKind kind, std::string_view rule, const Party& first,
            const std::optional<Party>& second) {
  begin_run();
  or_stop([&] { Findings::all().add_fault(kind, rule, first, second); });
}

void stop(std::string_view reason) {
  std::fflush(nullptr);
  print_error(reason, HostCall::here(), "in this call");
  std::_Exit(events::exit_usage);
}

}  // namespace iron::metal_host
