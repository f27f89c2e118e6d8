#include "harness/commands.h"
#include "harness/job/output.h"
#include "harness/setup/metal_files.h"
#include "measure/records/exit_status.h"
#include "runtime/msl/iron_metal.h"

namespace iron::runner {

int check(const requests::Check& request) {
  // What is wrong with either is to be said once, and not for each file.
  device::find_iron_metal();
  abi::language_version(request.metal.standard);
  send(events::Start{std::string(events::protocol_version)});
  int status = events::exit_success;
  check_files(request.files, request.metal, [&](const events::File& file) {
    if (!file.ok) status = events::exit_usage;
    send(file);
  });
  send(events::Done{});
  return status;
}

}  // namespace iron::runner
