#include "harness/job/output.h"

#include <fcntl.h>
#include <iron/detail/runner.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "support/errors.h"
#include "support/process.h"

namespace iron::runner {
namespace {

int record_descriptor = -1;

}  // namespace

void claim_stdout() noexcept {
  if (record_descriptor >= 0) return;
  record_descriptor = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  // What a test prints just before it crashes is what its author most wants to see.
  std::setvbuf(stdout, nullptr, _IONBF, 0);
}

void send(const events::Record& record) {
  if (!write_all(record_descriptor, events::to_line(record) + '\n')) throw Interrupted{SIGPIPE};
}

std::string current_exception_message() {
  try {
    throw;
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {
    return error.what();
  } catch (const std::bad_alloc&) {
    return "ran out of memory";
  } catch (const std::exception& error) {
    return formatted("threw an exception: {}", error.what());
  } catch (...) {
    return "threw something that is not a std::exception";
  }
}

}  // namespace iron::runner
