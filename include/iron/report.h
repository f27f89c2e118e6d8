// What `iron report` does, as functions that touch no file. docs/reference/measurement.md
// is their manual.
#pragma once

#include <iron/detail/api.h>
#include <iron/error.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace iron::detail {
struct Access;
struct FigureData;
struct PlotDocumentData;
}  // namespace iron::detail

namespace iron::report {

/// One plot of a `PlotDocument`. It stays valid after the document has gone.
class IRON_API Figure {
 public:
  /// Return a kind that `iron report --svg` takes, such as "intervals" or "scaling"
  std::string_view kind() const;
  const std::string& title() const;

  /// Return the bench that it is about, or "" for the whole run
  const std::string& subject() const;

 private:
  friend struct iron::detail::Access;
  explicit Figure(std::shared_ptr<const iron::detail::FigureData> data) : data_(std::move(data)) {}
  const iron::detail::FigureData& data() const { return *data_; }

  std::shared_ptr<const iron::detail::FigureData> data_;
};

/// A run's verdicts, plots and failures. Copies share them, and any thread may use one.
///
/// ```cpp
/// std::ostringstream stream;
/// stream << std::ifstream("run.jsonl").rdbuf();
/// const report::PlotDocument document = report::document_from_jsonl(stream.str());
/// std::ofstream("run.html") << report::html(document);
/// ```
class IRON_API PlotDocument {
 public:
  const std::string& run_id() const;

  /// Return what the run was measured on
  const std::string& target() const;

  /// Return what a reader should know first, such as that the run was cut short
  const std::vector<std::string>& warnings() const;

  /// Return those of the whole run, then each bench's, and then each tuning's
  std::vector<Figure> plots() const;

 private:
  friend struct iron::detail::Access;
  explicit PlotDocument(std::shared_ptr<const iron::detail::PlotDocumentData> data)
      : data_(std::move(data)) {}
  const iron::detail::PlotDocumentData& data() const { return *data_; }

  std::shared_ptr<const iron::detail::PlotDocumentData> data_;
};

/// Read the text of a saved run: a stream of records, or a `.json` document of results
///
/// Throws an `Error` that starts with `name_in_errors` for a malformed line, a newer major version,
/// or no records at all. A last line that is cut short gives a warning.
IRON_API PlotDocument document_from_jsonl(std::string_view text,
                                          const std::string& name_in_errors = "the stream");

/// Return the document as JSON, in the format "iron-plot/1"
IRON_API std::string plot_json(const PlotDocument& document);

/// Return one plot as an SVG file, with its title and style
IRON_API std::string plot_svg(const Figure& figure);

/// Return one page, with no script and nothing to fetch
IRON_API std::string html(const PlotDocument& document);

}  // namespace iron::report
