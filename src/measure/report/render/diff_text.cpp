#include <algorithm>
#include <array>
#include <map>

#include "measure/report/diff.h"
#include "measure/report/escape.h"
#include "measure/report/units.h"
#include "support/text.h"
#include "support/utf8.h"

namespace iron::report {
namespace {

using Cells = std::vector<std::string>;

const Cells headings{"bench", "dtype", "shape", "device", "base", "new", "time", "noise", "result"};

bool is_numeric(std::size_t column) { return column >= 4 && column < 8; }

std::string result_of(const DiffRow& row) {
  return formatted("{}{}", to_string(row.change), row.is_accepted ? " (accepted)" : "");
}

Cells cells(const DiffRow& row) {
  const auto time = [](const std::optional<double>& us) {
    return us ? quantity(*us, Unit::microseconds) : "";
  };
  return {row.subject.name,
          row.subject.dtype,
          row.subject.shape,
          row.subject.device,
          time(row.base_us),
          time(row.new_us),
          row.base_us && row.new_us ? formatted("{:+.1f}%", 100 * (*row.new_us / *row.base_us - 1))
                                    : "",
          row.noise_percent ? formatted("±{:.1f}%", *row.noise_percent) : "",
          result_of(row)};
}

std::string note(const DiffRow& row) {
  return shortened(row.note.substr(0, row.note.find('\n')), 200);
}

// Noise wider than the threshold can hide a slowdown even where the median stayed put.
std::string verdict(const Diff& diff) {
  if (diff.fails()) return "Failed";
  const auto unresolved =
      static_cast<std::uint64_t>(std::ranges::count_if(diff.rows, [&](const DiffRow& row) {
        return row.change == Change::inconclusive ||
               (row.change == Change::unchanged &&
                row.noise_percent.value_or(0) > diff.limits.threshold_percent);
      }));
  if (unresolved == 0) return "Passed";
  return formatted("Passed, but {} too noisy to resolve",
                   amount(unresolved, "bench was", "benches were"));
}

std::string summary(const Diff& diff) {
  std::map<Change, std::uint64_t> counts;
  for (const DiffRow& row : diff.rows) ++counts[row.change];
  std::vector<std::string> parts;
  for (const auto& [change, count] : counts)
    parts.push_back(formatted("{} {}", grouped(count), to_string(change)));
  if (const auto accepted = std::ranges::count_if(diff.rows, &DiffRow::is_accepted); accepted > 0)
    parts.push_back(formatted("of which {} accepted", accepted));
  return formatted("{}, at a threshold of {}%", join(parts), diff.limits.threshold_percent);
}

}  // namespace

std::string_view to_string(Change change) {
  constexpr std::array names{"wrong",     "crashed",      "missing", "slower",    "uncompared",
                             "too noisy", "inconclusive", "faster",  "unchanged", "new"};
  return names.at(static_cast<std::size_t>(change));
}

std::string to_text(const Diff& diff) {
  std::vector<Cells> table{headings};
  for (const DiffRow& row : diff.rows) {
    table.push_back(cells(row));
    if (!row.note.empty()) table.back().back() += ": " + note(row);
  }
  std::vector<std::size_t> widths(headings.size());
  for (Cells& row : table) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = one_line(row[column]);
      widths[column] =
          std::max(widths[column], std::min<std::size_t>(display_width(row[column]), 60));
    }
  }
  std::string text;
  for (const Cells& row : table) {
    for (std::size_t column = 0; column + 1 < row.size(); ++column) {
      const std::string gap(widths[column] - std::min(widths[column], display_width(row[column])),
                            ' ');
      text += (is_numeric(column) ? gap + row[column] : row[column] + gap) + "  ";
    }
    text += row.back() + '\n';
  }
  return formatted("{}{}: {}", text, verdict(diff), summary(diff));
}

std::string to_markdown(const Diff& diff) {
  std::string text = formatted("**{}**: {}.\n\n", verdict(diff), summary(diff));
  for (const std::string& difference : diff.incompatibilities)
    text += formatted("> The environments differ: {}\n\n", markdown(difference));
  text += formatted("| {} |\n|", join(headings, " | "));
  for (std::size_t column = 0; column < headings.size(); ++column)
    text += is_numeric(column) ? "---:|" : "---|";
  for (const DiffRow& row : diff.rows) {
    Cells line = cells(row);
    for (std::string& cell : line) cell = markdown(cell);
    if (row.fails()) line.back() = "**" + line.back() + "**";
    if (!row.note.empty()) line.back() += ": " + markdown(note(row));
    text += formatted("\n| {} |", join(line, " | "));
  }
  return text;
}

}  // namespace iron::report
