#include "metal_host/core/session.h"

#include "metal_host/core/stop.h"
#include "support/errors.h"
#include "support/parse.h"

namespace iron::metal_host {
namespace {

template <class Use>
void read_variable(const char* name, const Use& use) {
  try {
    if (const std::string value = environment(name); !value.empty()) use(value);
  } catch (const Error& error) {
    stop(formatted("{}: {}", name, error.what()));
  }
}

std::uint64_t whole_number(const std::string& text) {
  if (const auto number = parse_natural(text)) return *number;
  throw usage_error("'{}' is not a whole number", text);
}

Session* open_session() {
  using Text = const std::string&;
  auto* session = new Session;  // It is never freed, since hosts use Metal while they exit.
  read_variable("IRON_DEVICE", [&](Text name) {
    if (name != "sim" && name != "cpu")
      throw usage_error("a Metal host runs on sim or cpu, and not on '{}'", name);
    session->device = name;
  });
  session->checks = session->device == "sim";

  Checks checks;
  read_variable("IRON_SEED", [&](Text seed) { checks = checks.seed(whole_number(seed)); });
  read_variable("IRON_TIMEOUT", [&](Text seconds) {
    checks = checks.timeout(static_cast<double>(whole_number(seconds)));
  });
  read_variable("IRON_ALLOW", [&](Text kinds) {
    for (Text kind : split(kinds, ',')) checks = checks.allow(parse_finding_kind(trim(kind)));
  });
  read_variable("IRON_BASELINE", [&](Text file) { checks = checks.baseline(file); });
  read_variable("IRON_UPDATE_BASELINE", [&](Text file) {
    session->updated_baseline = std::filesystem::absolute(file);
    if (exists(session->updated_baseline)) checks = checks.baseline(file);
  });
  session->launcher.set_checks(checks);

  read_variable("IRON_OUTPUT", [&](Text file) {
    if (!file.ends_with(".jsonl"))
      throw usage_error("records go in a .jsonl file, and not in '{}'", file);
    session->records = std::filesystem::absolute(file);
  });
  read_variable("IRON_CAPTURE",
                [&](Text folder) { session->captures = std::filesystem::absolute(folder); });
  return session;
}

}  // namespace

Session& Session::get() {
  static Session* const session = open_session();
  return *session;
}

}  // namespace iron::metal_host
