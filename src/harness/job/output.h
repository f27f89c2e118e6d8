#pragma once

#include "measure/records/records.h"

namespace iron::runner {

/// Write one record to the standard output that `claim_stdout` set aside
void send(const events::Record& record);

/// Return the message of the exception being handled, whatever its type
std::string current_exception_message();

}  // namespace iron::runner
