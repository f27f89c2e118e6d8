#include "cli/output/test_grid.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace iron::cli {
namespace {

constexpr std::size_t rows_per_heading = 40;
constexpr std::size_t word_width = 4;

std::size_t width_for(const std::string& device) { return std::max(device.size(), word_width) + 1; }

template <class Item>
Item& find_or_add(std::vector<Item>& items, std::string Item::* key, const std::string& value) {
  const auto found = std::ranges::find(items, value, key);
  if (found != items.end()) return *found;
  items.emplace_back().*key = value;
  return items.back();
}

}  // namespace

void TestGrid::add(const events::Test& test) {
  add(test.subject, test.passed ? Cell::passed : Cell::failed);
}

void TestGrid::add(const events::Skipped& skipped) {
  add(skipped.subject, Cell::skipped).reasons_to_skip.insert(skipped.message);
}

TestGrid::Column& TestGrid::add(const events::Subject& subject, Cell cell) {
  Column& column = find_or_add(columns_, &Column::device, subject.device);
  ++column.counts[cell];
  Cells& cells = find_or_add(tests_[subject.name], &Row::dtypes, subject.dtype).cells;
  cells.resize(columns_.size());
  Cell& own = cells[static_cast<std::size_t>(&column - columns_.data())];
  own = std::max(own, cell);
  return column;
}

// The dtypes of a test that fared alike share a row.
std::vector<TestGrid::Row> TestGrid::merged(const std::vector<Row>& rows) const {
  std::vector<Row> shown;
  for (Row row : rows) {
    row.cells.resize(columns_.size());
    const auto alike = std::ranges::find(shown, row.cells, &Row::cells);
    if (alike == shown.end()) {
      shown.push_back(std::move(row));
    } else {
      alike->dtypes += ' ' + row.dtypes;
    }
  }
  return shown;
}

std::string TestGrid::cells_text(const Cells& cells, const Terminal& terminal) const {
  constexpr std::array<std::pair<const char*, Style>, 4> words{{{"-   ", Style::dim},
                                                                {"skip", Style::yellow},
                                                                {"pass", Style::green},
                                                                {"FAIL", Style::red}}};
  std::string text;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const auto [word, style] = words.at(static_cast<std::size_t>(cells[i]));
    text += terminal.styled(style, word) + padded("", width_for(columns_[i].device) - word_width);
  }
  return text;
}

std::string TestGrid::text(const Terminal& terminal) const {
  std::string heading;
  for (const Column& column : columns_)
    heading += padded(printable_name(column.device), width_for(column.device));
  std::string text;
  std::size_t rows = 0;
  for (const auto& [name, by_dtype] : tests_) {
    for (const Row& row : merged(by_dtype)) {
      if (rows++ % rows_per_heading == 0)
        text += formatted("\n{}\n", terminal.styled(Style::bold, heading + " test"));
      text += formatted("{} {}  {}\n", cells_text(row.cells, terminal), printable_name(name),
                        terminal.styled(Style::dim, printable_name(row.dtypes)));
    }
  }
  for (auto [device, counts, reasons] : columns_) {
    text += formatted("\n{}: {} passed, {} failed", printable_name(device), counts[Cell::passed],
                      counts[Cell::failed]);
    if (reasons.empty()) continue;
    text += formatted(", {} skipped ({})", counts[Cell::skipped],
                      printable_name(join({reasons.begin(), reasons.end()}, "; ")));
  }
  return text;
}

}  // namespace iron::cli
