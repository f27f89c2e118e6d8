// <iron/report.h>, over the types that `iron report` uses.
#include <iron/detail/access.h>
#include <iron/report.h>

#include "measure/report/document.h"
#include "measure/report/reader.h"
#include "measure/report/render/svg.h"
#include "measure/report/run.h"

namespace iron::detail {

struct FigureData : report::Plot {};
struct PlotDocumentData : report::Document {};

}  // namespace iron::detail

namespace iron::report {

using iron::detail::Access;

std::string_view Figure::kind() const { return to_string(data_->kind); }
const std::string& Figure::title() const { return data_->title; }
const std::string& Figure::subject() const { return data_->subject; }

const std::string& PlotDocument::run_id() const { return data_->run_id; }
const std::string& PlotDocument::target() const { return data_->target; }
const std::vector<std::string>& PlotDocument::warnings() const { return data_->warnings; }

std::vector<Figure> PlotDocument::plots() const {
  std::vector<Figure> figures;
  for (const Plot* plot : data_->all_plots()) {
    figures.push_back(Access::make<Figure>(
        std::make_shared<iron::detail::FigureData>(iron::detail::FigureData{*plot})));
  }
  return figures;
}

PlotDocument document_from_jsonl(std::string_view text, const std::string& name_in_errors) {
  constexpr std::size_t piece = 1 << 20;  // The reader copies what it is fed.
  Run run;
  Reader reader(name_in_errors,
                [&](const events::Record& record, std::string_view /*line*/) { run.add(record); });
  for (std::size_t at = 0; at < text.size(); at += piece) reader.feed(text.substr(at, piece));
  run.is_torn = reader.finish().has_value();
  return Access::make<PlotDocument>(std::make_shared<iron::detail::PlotDocumentData>(
      iron::detail::PlotDocumentData{make_document(run)}));
}

std::string plot_json(const PlotDocument& document) { return to_json(Access::data(document)); }
std::string plot_svg(const Figure& figure) { return to_svg(Access::data(figure)); }
std::string html(const PlotDocument& document) { return to_html(Access::data(document)); }

}  // namespace iron::report
