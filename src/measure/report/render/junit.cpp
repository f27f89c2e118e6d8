#include "measure/report/render/junit.h"

#include "measure/report/escape.h"
#include "measure/report/labels.h"
#include "support/text.h"

namespace iron::report {
namespace {

struct Suite {
  std::string cases;
  std::map<std::string_view, std::size_t> counts;  // By the element that tells the result.
  std::size_t tests = 0;

  // `result` is "failure", "error", "skipped", or empty for a pass.
  void add(const events::Subject& subject, std::string_view result, const std::string& message,
           const std::string& details = {}) {
    ++tests;
    ++counts[result];
    std::vector<std::string> words{subject.name, subject.dtype, subject.shape};
    std::erase(words, "");
    cases += formatted(R"(    <testcase classname="{}" name="{}")",
                       markup(one_line(subject.device)), markup(one_line(join(words, " "))));
    cases += result.empty()
                 ? "/>\n"
                 : formatted(">\n      <{0} message=\"{1}\">{2}</{0}>\n    </testcase>\n", result,
                             markup(one_line(message.substr(0, message.find('\n')))),
                             markup(details + message));
  }

  std::string attributes() {
    return formatted(R"(tests="{}" failures="{}" errors="{}")", tests, counts["failure"],
                     counts["error"]);
  }
};

std::string findings_of(const Case* one) {
  std::string text;
  if (one == nullptr) return text;
  for (const events::Finding& found : one->findings) text += to_string(found.finding) + '\n';
  return text;
}

// Often this file is all that a CI job keeps, so it has to be enough to repeat the failure.
std::string reproduction_of(const events::Counterexample& found) {
  std::string text;
  const auto add = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) text += formatted("\n{}: {}", name, value);
  };
  add("minimal input", found.minimal_input);
  add("expected", found.expected);
  add("actual", found.actual);
  add("seed", std::to_string(found.seed));
  add("replay", found.command.empty() ? "" : command_line(found));
  add("in folder", found.directory);
  return text;
}

std::map<std::string, Suite> suites_of(const Run& run) {
  std::map<events::Subject, std::string, SubjectOrder> reproductions;
  for (const events::Counterexample& found : run.counterexamples)
    reproductions[found.subject] += reproduction_of(found);
  std::map<std::string, Suite> suites;
  std::set<const Case*> concluded;
  for (const events::Test& test : run.tests) {
    const Case* one = run.find(test.subject);
    concluded.insert(one);
    Suite& suite = suites[test.subject.device];
    if (test.passed) {
      suite.add(test.subject, "", "");
    } else if (one != nullptr && !one->errors.empty()) {
      suite.add(test.subject, "error", join(one->errors, "\n") + reproductions[test.subject],
                findings_of(one));
    } else {
      suite.add(test.subject, "failure", test.message + reproductions[test.subject],
                findings_of(one));
    }
  }
  for (const Case& one : run.cases) {
    if (concluded.contains(&one)) continue;
    if (one.skipped) suites[one.subject.device].add(one.subject, "skipped", *one.skipped);
    if (!one.errors.empty())
      suites[one.subject.device].add(one.subject, "error", join(one.errors, "\n"));
  }
  // Otherwise the tests that passed before a run broke off would read as a success.
  if (run.is_unfinished() || !run.fatal_errors.empty()) {
    suites["iron"].add(
        {.name = "the run", .device = "iron"}, "error",
        run.fatal_errors.empty() ? "it did not finish" : join(run.fatal_errors, "\n"));
  }
  return suites;
}

}  // namespace

std::string to_junit(const Run& run) {
  Suite total;
  std::string body;
  for (auto& [device, suite] : suites_of(run)) {
    // JUnit's schema has `skipped` here, and not on the root.
    body += formatted("  <testsuite name=\"{}\" {} skipped=\"{}\">\n{}  </testsuite>\n",
                      markup(one_line(device)), suite.attributes(), suite.counts["skipped"],
                      suite.cases);
    total.tests += suite.tests;
    for (const auto& [result, count] : suite.counts) total.counts[result] += count;
  }
  return formatted(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"iron\" {}>\n{}</testsuites>\n",
      total.attributes(), body);
}

}  // namespace iron::report
