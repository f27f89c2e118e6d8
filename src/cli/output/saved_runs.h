// Where the commands that work on saved runs read and write. "-" is standard input or output.
#pragma once

#include <string>
#include <string_view>

#include "cli/options/saved_commands.h"
#include "cli/terminal.h"
#include "measure/report/reader.h"
#include "measure/report/run.h"
#include "support/output_file.h"

namespace iron::cli {

/// Return what messages call an input
std::string input_name(const std::string& path);

/// Read a .jsonl stream or a .json document. Return false, with a warning, if its end is torn.
bool read_records(const std::string& path, const report::Reader::Receiver& receiver,
                  Terminal& terminal);

/// Read one, keeping what has `filter` in its name
report::Run read_run(const std::string& path, const std::string& filter, Terminal& terminal);

FileKind kind_of_report(const ReportOptions& options);

/// Replace a file of this kind in one step, or write to a pipe or a device
void write_output(const std::string& path, FileKind kind, std::string_view text,
                  Terminal& terminal);

}  // namespace iron::cli
