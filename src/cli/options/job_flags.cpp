#include <iron/measure/protocol.h>

#include <algorithm>
#include <array>

#include "cli/options/common_flags.h"
#include "cli/options/flags.h"
#include "measure/records/names.h"
#include "support/errors.h"
#include "support/parse.h"

namespace iron::cli {
namespace {

constexpr std::uint64_t max_slurm_shards = 10'000;

void check_sbatch_option(const std::string& word) {
  if (word.size() < 2 || word == "--" || !word.starts_with('-')) {
    throw usage_error("--sbatch takes one option, such as --partition=gpu, and was given '{}'",
                      word);
  }
  constexpr std::array<std::string_view, 18> taken{
      "-a",     "--array", "-J",        "--job-name", "-o",          "--output",
      "-e",     "--error", "-D",        "--chdir",    "-W",          "--wait",
      "--wrap", "-Q",      "--requeue", "--quiet",    "--test-only", "--help"};
  const std::string name = word.substr(0, word.starts_with("--") ? word.find('=') : 2);
  if (std::ranges::count(taken, name) > 0)
    throw usage_error("--sbatch cannot take {}: iron could not follow the jobs", name);
  if (name == "-M" || name == "--clusters")
    throw usage_error("--sbatch cannot take {}: name the cluster in SLURM_CLUSTERS", name);
}

template <class Request>
void check_job_options(const JobsOptions<Request>& options) {
  check_timeout(options.request.jobs.timeout_seconds);
  check_allowed(options.request.jobs.allowed);
  std::ranges::for_each(options.slurm.sbatch_options, check_sbatch_option);
  check_results_file(options.output.results_file);
}

tune::Shard parse_shard(const std::string& text) {
  const std::vector<std::string> parts = split(text, '/');
  const auto index = parts.size() == 2 ? parse_natural(parts[0]) : std::nullopt;
  const auto count = parts.size() == 2 ? parse_natural(parts[1]) : std::nullopt;
  if (!index || !count || *index == 0 || *index > *count)
    throw usage_error("--shard takes I/N, with I from 1 to N, and was given '{}'", text);
  return {*index, *count};
}

void add_cluster_options(CLI::App& command, tune::Shard& shard, SlurmOptions& options) {
  const auto set_shard = [&shard](const std::string& text) { shard = parse_shard(text); };
  command.add_option_function<std::string>("--shard", set_shard, "Do only the I-th of N parts")
      ->type_name("I/N");
  const auto set_shards = [&options](const std::vector<std::uint64_t>& numbers) {
    if (numbers.size() != 1 || numbers.front() == 0 || numbers.front() > max_slurm_shards)
      throw usage_error("--slurm takes a number of shards, from 1 to {}", max_slurm_shards);
    options.shards = numbers.front();
  };
  CLI::Option* slurm =
      add_naturals(command, "--slurm", "N", set_shards, "Run as N shards, in a Slurm job array")
          ->excludes("--shard")
          ->excludes("--list");
  add_repeated(command, "--sbatch", options.sbatch_options, "OPTION",
               "Pass an option to sbatch, such as --sbatch=--gres=gpu:1");
  command.get_option("--sbatch")->needs(slurm);
}

void add_selection(CLI::App& command, requests::Selection& selection) {
  add_filter(command, selection.filter);
  command.add_flag("--exact", selection.exact, "Match the whole name with -f");
  add_list(command, "--dtypes", selection.dtypes, "Only these dtypes");
}

void add_case(CLI::App& command, std::string& name) {
  command.add_option("--case", name, "Only this drawn case, or only this rival")->type_name("TEXT");
}

template <class Request>
void add_run_options(CLI::App& command, JobsOptions<Request>& options,
                     const std::string& verbose_help) {
  requests::JobOptions& jobs = options.request.jobs;
  command.add_flag("-v,--verbose", options.output.verbose, verbose_help);
  command
      .add_option("-o,--output", options.output.results_file,
                  "Save the records to a .jsonl file, or the results to a .json file")
      ->type_name("FILE");
  add_list(command, "--device", jobs.devices,
           "cpu, sim, cuda, metal or all (default: the best one present, and for tests sim too)");
  command
      .add_option("--timeout", jobs.timeout_seconds, "The limit for each, not counting compilation")
      ->type_name("SECONDS")
      ->capture_default_str();
  add_checker_options(command, jobs.seed, jobs.allowed);
  add_baseline(command, jobs.baseline, options.output.ci);
  command.add_flag("--list", jobs.list, "List them, and run nothing");
  add_cluster_options(command, jobs.shard, options.slurm);
  add_json(command, options.output);
}

void add_timing_options(CLI::App& command, requests::Policies& overrides,
                        std::vector<std::string>& axes) {
  const auto set_policy = [&overrides](const std::string& key, const std::string& value) {
    measure::Protocol().set(key, value);
    overrides.emplace_back(key, value);
  };
  command.add_option("--policy", "Set a policy over the manifest's and each bench's own")
      ->each([set_policy](const std::string& text) {
        const std::size_t equals = text.find('=');
        if (equals == std::string::npos)
          throw usage_error("--policy takes KEY=VALUE, and was given '{}'", text);
        set_policy(text.substr(0, equals), text.substr(equals + 1));
      })
      ->take_all()
      ->type_name("KEY=VALUE");
  command
      .add_option_function<std::string>(
          "--threshold", [set_policy](const std::string& text) { set_policy("threshold", text); },
          "The least difference that matters (default: 1)")
      ->type_name("PERCENT");
  add_repeated(command, "--axis", axes, "NAME=N[,N...]", "Sweep an axis over these values");
}

void add_tuning_options(CLI::App& command, requests::Tune& request) {
  const auto add_text = [&](const std::string& name, const std::string& form,
                            const std::string& help,
                            const std::function<void(const std::string&)>& set) {
    command.add_option_function<std::string>(name, set, help)->type_name(form);
  };
  const auto count_of = [](std::string_view name, const std::string& text, std::uint64_t least) {
    const auto number = parse_natural(text);
    if (!number || *number < least)
      throw usage_error("{} takes a whole number of at least {}, and was given '{}'", name, least,
                        text);
    return *number;
  };
  add_text("--budget", "SECONDS", "About how long to spend on each bench (default: 60)",
           [&request](const std::string& text) {
             const double seconds = parse_number(text).value_or(0).to_double();
             if (!(seconds > 0) || seconds > max_timeout_seconds)
               throw usage_error(
                   "--budget takes more than 0 and at most {} seconds, and was given '{}'",
                   max_timeout_seconds, text);
             request.budget_seconds = seconds;
           });
  add_text("--candidates", "N", "Stop at this many for each shape, stored ones included",
           [=, &request](const std::string& text) {
             request.candidates = count_of("--candidates", text, 0);
           });
  add_text("--finalists", "N", "How many to confirm from each shape (default: 3)",
           [=, &request](const std::string& text) {
             request.finalists = count_of("--finalists", text, 1);
           });
  add_text("--search", "KIND", "neighbors, random or exhaustive (default: neighbors)",
           [&request](const std::string& text) {
             request.search = events::parse_name<tune::Strategy>("--search", text);
           });
  add_text("--holdout", "KIND",
           "measurement, dataset, shape, workload or combined (default: dataset)",
           [&request](const std::string& text) {
             request.holdout = events::parse_name<tune::Holdout>("--holdout", text);
           });
}

// `--device sim --arch sm_90` is the device `sim:sm_90`.
std::vector<std::string> with_architectures(std::vector<std::string> devices,
                                            const std::vector<std::string>& architectures) {
  if (architectures.empty()) return devices;
  const bool names_sim = std::erase(devices, "sim") > 0;
  if (!names_sim && !devices.empty() && std::ranges::count(devices, "all") == 0)
    throw usage_error("--arch is for sim, which --device does not name");
  for (const std::string& architecture : architectures) devices.push_back("sim:" + architecture);
  return devices;
}

void add_test(CLI::App& app, Options& chosen) {
  struct Given {
    JobsOptions<requests::Test> options;
    std::vector<std::string> architectures;
  };
  CLI::App& test = *app.add_subcommand("test", "Build the project and run its tests");
  auto& [options, architectures] = values_for<Given>(test, [&chosen](Given& given) {
    check_job_options(given.options);
    std::vector<std::string>& devices = given.options.request.jobs.devices;
    devices = with_architectures(devices, given.architectures);
    chosen = given.options;
  });
  add_selection(test, options.request.jobs.selection);
  add_case(test, options.request.only_case);
  add_run_options(test, options, "Show each test's largest error");
  add_list(test, "--arch", architectures,
           "Have sim check the code for these NVIDIA architectures, such as sm_90");
  add_ci_reports(test, options.output.ci);
}

void add_bench(CLI::App& app, Options& chosen) {
  struct Given {
    JobsOptions<requests::Bench> options;
    requests::OtherCheckout against;
  };
  CLI::App& bench = *app.add_subcommand("bench", "Build the project and time its benches");
  auto& [options, against] = values_for<Given>(bench, [&chosen](Given& given) {
    check_job_options(given.options);
    given.options.request.roofline = given.options.output.verbose;
    if (!given.against.root.empty()) given.options.request.against = given.against;
    chosen = given.options;
  });
  add_selection(bench, options.request.jobs.selection);
  add_case(bench, options.request.only_rival);
  add_run_options(bench, options,
                  "Measure the device's roofline, and show each bench's share of it");
  add_timing_options(bench, options.request.timing.overrides, options.request.axes);
  bench
      .add_option<Path, std::string>("--against", against.root,
                                     "Compare with another checkout, and fail if slower")
      ->check(CLI::ExistingDirectory.description(""))
      ->type_name("DIR");
  add_accept(bench, against.accepted);
  bench.get_option("--accept")->needs("--against");
}

void add_tune(CLI::App& app, Options& chosen) {
  CLI::App& tune =
      *app.add_subcommand("tune", "Find each bench's fastest constants, and save them");
  auto& options = values_for<JobsOptions<requests::Tune>>(tune, [&chosen](const auto& given) {
    check_job_options(given);
    chosen = given;
  });
  add_selection(tune, options.request.jobs.selection);
  add_run_options(tune, options, "Show every candidate");
  add_timing_options(tune, options.request.timing.overrides, options.request.axes);
  add_tuning_options(tune, options.request);
}

}  // namespace

void add_job_commands(CLI::App& app, Options& chosen) {
  add_test(app, chosen);
  add_bench(app, chosen);
  add_tune(app, chosen);
}

}  // namespace iron::cli
