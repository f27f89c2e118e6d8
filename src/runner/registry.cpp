#include "runner/registry.h"

#include <algorithm>
#include <optional>

#include "support/errors.h"

namespace iron {
namespace {

struct JobContext {
  std::optional<DeviceInfo> device;
  double default_tolerance = events::Request().default_tol;
};

// These are functions because other files' static initialisers call them.
JobContext& job_context() {
  static JobContext context;
  return context;
}

template <class Interface>
std::vector<std::unique_ptr<Interface>>& registered() {
  static std::vector<std::unique_ptr<Interface>> all;
  return all;
}

// What IRON_TEST and IRON_BENCH register.
template <class Interface, class Setup>
class FromFunction : public Interface {
 public:
  FromFunction(Setup (*function)(DType), std::string_view name, std::vector<DType> dtypes)
      : function_(function), name_(name), dtypes_(std::move(dtypes)) {}

  std::string name() const override { return name_; }
  std::vector<DType> dtypes() const override { return dtypes_; }
  Setup setup(DType dt) const override { return function_(dt); }

 private:
  Setup (*function_)(DType);
  std::string name_;
  std::vector<DType> dtypes_;
};

template <class Interface>
std::vector<runner::Job> jobs_of(std::string_view kind, const std::string& filter,
                                 const Interface* runner::Job::* slot) {
  std::vector<runner::Job> jobs;
  std::vector<std::string> names;
  for (const auto& entry : registered<Interface>()) {
    const std::string& name = names.emplace_back(entry->name());
    if (name.empty()) throw usage_error("a {} has an empty name", kind);
    if (name.find(filter) == std::string::npos) continue;
    if (entry->dtypes().empty())
      throw usage_error("the {} '{}' lists no dtype, so it would never run", kind, name);
    for (const DType dtype : entry->dtypes())
      jobs.emplace_back(runner::Job{name, dtype}).*slot = entry.get();
  }
  if (names.empty()) throw usage_error("this project has no {}", kind);
  if (jobs.empty())
    throw usage_error("no {} has '{}' in its name{}", kind, filter, suggestion(filter, names));
  std::ranges::stable_sort(jobs, {}, &runner::Job::name);
  return jobs;
}

}  // namespace

KernelTest::~KernelTest() = default;

double KernelTest::tolerance(DType /*dt*/) const { return job_context().default_tolerance; }

KernelBench::~KernelBench() = default;

std::uint64_t KernelBench::bytes_moved(const BenchSetup& setup) const {
  return setup.bytes_moved();
}

bool register_test(std::unique_ptr<KernelTest> test) {
  if (!test) throw usage_error("register_test was given a null pointer");
  registered<KernelTest>().push_back(std::move(test));
  return true;
}

bool register_bench(std::unique_ptr<KernelBench> bench) {
  if (!bench) throw usage_error("register_bench was given a null pointer");
  registered<KernelBench>().push_back(std::move(bench));
  return true;
}

bool detail::register_function(TestSetup (*setup)(DType), std::string_view name,
                               std::initializer_list<DType> dtypes) noexcept {
  registered<KernelTest>().push_back(
      std::make_unique<FromFunction<KernelTest, TestSetup>>(setup, name, dtypes));
  return true;
}

bool detail::register_function(BenchSetup (*setup)(DType), std::string_view name,
                               std::initializer_list<DType> dtypes) noexcept {
  registered<KernelBench>().push_back(
      std::make_unique<FromFunction<KernelBench, BenchSetup>>(setup, name, dtypes));
  return true;
}

const DeviceInfo& current_device() {
  const auto& device = job_context().device;
  if (!device)
    throw usage_error("current_device() has an answer only while a test or a bench is set up");
  return *device;
}

namespace runner {

std::vector<Job> select_jobs(const events::Request& request) {
  return request.command == "test" ? jobs_of("test", request.filter, &Job::test)
                                   : jobs_of("bench", request.filter, &Job::bench);
}

void set_job_context(const DeviceInfo& device, double default_tolerance) {
  job_context() = {device, default_tolerance};
}

}  // namespace runner
}  // namespace iron
