#include "requests/request.h"

namespace iron::requests {
namespace {

template <class Options, class Variant>
Options* find_job_options(Variant& request) {
  return std::visit(
      [](auto& known) -> Options* {
        if constexpr (requires { known.jobs; }) {
          return &known.jobs;
        } else if constexpr (requires { known.command.jobs; }) {
          return &known.command.jobs;
        } else {
          return nullptr;
        }
      },
      request);
}

}  // namespace

std::string_view role_of(const Request& request) {
  return std::visit([]<class Type>(const Type& /*known*/) { return Type::role; }, request);
}

const JobOptions* job_options(const Request& request) {
  return find_job_options<const JobOptions>(request);
}

JobOptions* job_options(Request& request) { return find_job_options<JobOptions>(request); }

}  // namespace iron::requests
