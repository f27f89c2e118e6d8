#include "cli/renderer.h"

#include <algorithm>
#include <utility>

#include "support/files.h"
#include "support/text.h"

namespace iron::cli {
namespace {

constexpr std::size_t dtype_width = 7;
constexpr std::size_t shape_width = 14;

std::string duration_text(std::optional<double> microseconds) {
  if (!microseconds) return "";
  const double value = *microseconds;
  if (value >= 1e6) return formatted("{:.3f} s ", value / 1e6);
  return value >= 1e3 ? formatted("{:.3f} ms", value / 1e3) : formatted("{:.2f} µs", value);
}

std::string rate_text(std::optional<double> rate) { return rate ? formatted("{:.1f}", *rate) : ""; }

// Returns the share of whichever ceiling the bench is nearer to, and its arithmetic intensity.
std::string roofline_columns(const events::Bench& bench,
                             const std::optional<events::Roofline>& roofline) {
  const double gbps = bench.iron_gbps.value_or(0);
  std::string share;
  if (roofline) {
    const double of_memory = gbps / roofline->gbps;
    const double of_compute = bench.gflops.value_or(0) / roofline->gflops;
    share = formatted("{:.0f}% of {}", 100 * std::max(of_memory, of_compute),
                      of_memory >= of_compute ? "memory" : "compute");
  }
  const std::string intensity =
      bench.gflops && gbps > 0 ? formatted("{:.2f}", *bench.gflops / gbps) : "";
  return formatted("{:>12}{:>9}{:>17}{:>8}", duration_text(bench.min_us), bench.samples, share,
                   intensity);
}

std::string without_trailing_spaces(std::string line) {
  line.erase(line.find_last_not_of(' ') + 1);
  return line;
}

}  // namespace

void Renderer::show(const events::Record& record) {
  std::visit([this](const auto& known) { show_one(known); }, record);
}

std::string Renderer::label(const events::Subject& subject) const {
  return formatted("{}  {}  {}", padded(printable(subject.name), name_width_),
                   padded(printable(subject.dtype), dtype_width),
                   padded(printable(subject.shape), shape_width));
}

void Renderer::show_one(const events::Start& start) {
  total_ = start.total_tests + start.total_benches;
  if (start.longest_name > 0) name_width_ = std::clamp<std::size_t>(start.longest_name, 8, 60);
}

void Renderer::show_one(const events::Device& device) {
  const std::string description = printable(device.description);
  if (options_->request.command == "device") {
    const std::string state = device.available ? terminal_->styled(Style::green, "available  ")
                                               : terminal_->styled(Style::dim, "unavailable");
    return terminal_->print(
        formatted("{}  {}  {}", padded(printable(device.name), 5), state, description));
  }
  if (!options_->request.list)
    terminal_->print(
        formatted("{}: {}", terminal_->styled(Style::bold, printable(device.name)), description));
  needs_bench_heading_ = true;
  roofline_.reset();
}

void Renderer::show_one(const events::Roofline& roofline) {
  roofline_ = roofline;
  terminal_->print(formatted("roofline: {:.1f} GB/s copying, {:.1f} GFLOP/s in f32 multiply-adds",
                             roofline.gbps, roofline.gflops));
}

void Renderer::show_one(const events::Progress& progress) {
  terminal_->status(formatted("[{}/{}] {} {}: {}", shown_, total_, progress.subject.name,
                              progress.subject.dtype, progress.phase));
}

void Renderer::show_failed(const events::Subject& subject, const std::string& message) {
  ++shown_;
  terminal_->print(without_trailing_spaces(
      formatted("  {}  {}", terminal_->styled(Style::red, "FAIL"), label(subject))));
  show_details(std::exchange(findings_, {}) + message);
}

void Renderer::show_details(const std::string& text) {
  for (const std::string& line : split(printable(text), '\n')) {
    if (!line.empty()) terminal_->print("        " + line);
  }
}

void Renderer::show_one(const events::Finding& found) {
  if (options_->request.command == "run")
    return terminal_->note(printable(to_string(found.finding)));
  findings_ += to_string(found.finding) + '\n';
}

void Renderer::show_one(const events::Skipped& skipped) {
  ++skipped_;
  ++shown_;
  terminal_->print(formatted("  {}  {}{}", terminal_->styled(Style::yellow, "SKIP"),
                             label(skipped.subject), printable(skipped.message)));
}

void Renderer::show_one(const events::File& file) {
  if (!file.message.empty()) terminal_->note(printable(file.message));
  const std::string path = terminal_->styled(Style::bold, printable(file.path));
  if (!file.ok)
    return terminal_->print(formatted("{}: {}", path, terminal_->styled(Style::red, "failed")));
  std::string text = formatted("{}: {}", path, counted(file.kernels.size(), "kernel"));
  for (const std::string& kernel : file.kernels) text += "\n  " + printable(kernel);
  terminal_->print(text);
}

void Renderer::show_launch(const events::Test& result) {
  const events::Subject& subject = result.subject;
  const std::string what =
      formatted("{} on {}, a grid of {}", subject.name, subject.device, subject.shape);
  if (!result.passed) return terminal_->error(formatted("{}: {}", what, result.message));
  const std::string error =
      result.max_err ? formatted(", as expected (largest error {:.3g})", *result.max_err) : "";
  terminal_->print(formatted(
      "{}: {}{}", printable(what),
      terminal_->styled(Style::green, subject.device == "sim" ? "no findings" : "not checked"),
      error));
}

void Renderer::show_one(const events::Test& test) {
  if (options_->request.command == "run") return show_launch(test);
  if (std::exchange(just_failed_, std::nullopt) == test.subject && !test.passed) return;
  const std::string error = test.max_err ? formatted("largest error {:.3g}", *test.max_err) : "";
  if (!test.passed) return show_failed(test.subject, test.message.empty() ? error : test.message);
  ++shown_;
  terminal_->print(
      without_trailing_spaces(formatted("  {}  {}{}", terminal_->styled(Style::green, "PASS"),
                                        label(test.subject), options_->verbose ? error : "")));
}

void Renderer::show_bench_heading() {
  if (!std::exchange(needs_bench_heading_, false)) return;
  std::string heading = formatted("  {}{:>12}{:>10}{:>10}", label({"bench", "dtype", "", "shape"}),
                                  "time", "GB/s", "GFLOP/s");
  if (options_->verbose)
    heading += formatted("{:>12}{:>9}{:>17}{:>8}", "fastest", "samples", "roofline", "FLOP/B");
  terminal_->print(terminal_->styled(Style::dim, heading));
}

void Renderer::show_one(const events::Bench& bench) {
  ++shown_;
  show_bench_heading();
  std::string row = formatted("  {}{:>12}{:>10}{:>10}", label(bench.subject),
                              duration_text(bench.median_us ? bench.median_us : bench.mean_us),
                              rate_text(bench.iron_gbps), rate_text(bench.gflops));
  if (options_->verbose) row += roofline_columns(bench, roofline_);
  if (bench.iron_pct) {
    row += formatted("  {:.0f}% of the reference's {} GB/s", *bench.iron_pct,
                     rate_text(bench.ref_gbps));
  }
  if (bench.correct == false) row += "  " + terminal_->styled(Style::red, "wrong");
  if (bench.correct == true && bench.iron_pct)
    row += "  " + terminal_->styled(Style::green, "correct");
  terminal_->print(without_trailing_spaces(row));
  show_details(bench.message);
}

void Renderer::show_one(const events::Failure& failure) {
  const events::Subject& subject = failure.subject;
  if (subject.name.empty()) return terminal_->error(failure.message);
  if (options_->request.command == "build")
    return terminal_->error(formatted("{} {}: {}", subject.name, subject.dtype, failure.message));
  show_failed(subject, failure.message);
  just_failed_ = subject;
}

void Renderer::show_one(const events::Warning& warning) {
  const std::string text = warning.subject.name.empty() || options_->request.command == "run"
                               ? warning.message
                               : formatted("{}: {}", warning.subject.name, warning.message);
  if (warnings_.insert(text).second) terminal_->warning(text);  // Each dtype would repeat it.
}

void Renderer::show_one(const events::Listed& listed) {
  terminal_->print(without_trailing_spaces(
      label({listed.subject.name, listed.subject.dtype, "", listed.subject.device})));
}

void Renderer::show_one(const events::Kernel& kernel) { kernels_.push_back(kernel); }

void Renderer::show_one(const events::Inspection& inspection) {
  inspections_.push_back(inspection);
}

void Renderer::show_one(const events::Artifact& artifact) {
  const Path relative = Path(artifact.path).lexically_proximate(std::filesystem::current_path());
  terminal_->print(
      printable(relative.string().starts_with("..") ? artifact.path : relative.string()));
}

void Renderer::show_one(const events::Done& done) {
  for (const events::Kernel& kernel : kernels_) {
    if (kernel.dtypes.empty()) {  // It is in a Metal file.
      terminal_->print(formatted("{}  {}", terminal_->styled(Style::bold, printable(kernel.name)),
                                 terminal_->styled(Style::dim, printable(kernel.file))));
      continue;
    }
    terminal_->print(formatted("{}({})", terminal_->styled(Style::bold, printable(kernel.name)),
                               printable(kernel.parameters)));
    terminal_->print(terminal_->styled(
        Style::dim,
        printable(formatted("    {}:{}  {}", kernel.file, kernel.line, join(kernel.dtypes, " ")))));
  }
  for (const events::Inspection& inspection : inspections_) {
    if (inspections_.size() > 1)
      terminal_->print(terminal_->styled(
          Style::bold, formatted("// ---- {} ----", printable(inspection.stage))));
    terminal_->print(printable(trim(inspection.text)) + (inspections_.size() > 1 ? "\n" : ""));
  }
  const std::string& command = options_->request.command;
  if ((command != "test" && command != "bench") || options_->request.list) return;
  const std::uint64_t failed = done.test_failed + done.bench_failed;
  terminal_->print(terminal_->styled(
      failed > 0 ? Style::red : Style::green,
      formatted("{} passed, {} failed{}", done.test_passed + done.bench_passed, failed,
                skipped_ > 0 ? formatted(", {} skipped", skipped_) : "")));
}

}  // namespace iron::cli
