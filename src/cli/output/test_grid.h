#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "cli/terminal.h"
#include "measure/records/records.h"

namespace iron::cli {

/// The results of tests on several devices, as a row for each test and a column for each device
class TestGrid {
 public:
  void add(const events::Test& test);
  void add(const events::Skipped& skipped);

  /// Return its lines. The name comes last in each, so that a narrow terminal breaks no column.
  std::string text(const Terminal& terminal) const;

 private:
  enum class Cell : std::uint8_t { absent, skipped, passed, failed };  // A later one outranks.
  using Cells = std::vector<Cell>;                                     // By device.

  struct Column {
    std::string device;
    std::map<Cell, std::size_t> counts = {};
    std::set<std::string> reasons_to_skip = {};
  };

  struct Row {
    std::string dtypes;
    Cells cells;
  };

  Column& add(const events::Subject& subject, Cell cell);
  std::vector<Row> merged(const std::vector<Row>& rows) const;
  std::string cells_text(const Cells& cells, const Terminal& terminal) const;

  std::vector<Column> columns_;
  std::map<std::string, std::vector<Row>> tests_;  // With a row for each dtype.
};

}  // namespace iron::cli
