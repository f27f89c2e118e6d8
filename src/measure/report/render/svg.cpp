#include "measure/report/render/svg.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "measure/report/escape.h"
#include "measure/report/render/scale.h"
#include "measure/report/render/style.h"
#include "support/text.h"
#include "support/utf8.h"

namespace iron::report {
namespace {

// A phone shows this width at nearly its own size, so the text stays readable.
constexpr double width = 380;
constexpr double right = width - 8;
constexpr double character_width = 7;
constexpr double line_height = 16;
constexpr std::size_t max_label = 24;

// The reader's font is not known, so this errs on the wide side.
double text_width(std::string_view text) {
  const auto count = [&](std::string_view characters) {
    return static_cast<double>(std::ranges::count_if(
        text, [&](char c) { return characters.find(c) != std::string_view::npos; }));
  };
  return character_width * static_cast<double>(display_width(text)) + 3.8 * count("mwMW%=<>&@#+") -
         3 * count("fijlrt .,:/");
}

std::string text_at(double x, double y, std::string_view style, std::string_view text,
                    std::size_t characters = max_label) {
  const std::string line = one_line(text);
  const std::string whole =
      display_width(line) > characters ? "<title>" + markup(shortened(line, 200)) + "</title>" : "";
  return formatted(R"(<text x="{:.1f}" y="{:.1f}" class="{}">{}{}</text>)", x, y, style,
                   markup(shortened(line, characters)), whole);
}

std::vector<double> extent(const Plot& plot, bool along_x) {
  std::vector<double> values;
  for (const Series& series : plot.series) {
    for (const Point& point : series.points) {
      values.push_back(along_x ? point.x : point.y);
      if (along_x && point.low && point.high)
        values.insert(values.end(), {*point.low, *point.high});
    }
  }
  for (const Band& band : plot.bands) {
    if (band.along_x == along_x) values.insert(values.end(), {band.from, band.to});
  }
  return values;
}

class Drawing {
 public:
  explicit Drawing(const Plot& plot)
      : plot_(&plot), x_(plot.x, extent(plot, true)), y_(plot.y, extent(plot, false)) {
    draw_legend();
    if (!plot.y.label.empty()) {
      body_ += text_at(0, top_ + 10, "label", plot.y.label, 60);
      top_ += line_height + 5;
    }
    for (const Tick& tick : y_.ticks())
      left_ = std::max(left_, text_width(shortened(one_line(tick.label), max_label)) + 10);
    const auto rows = static_cast<double>(plot.y.categories.size());
    bottom_ = top_ + (rows == 0 ? 170 : rows * std::clamp(188 / rows, 22.0, 72.0));
    draw_grid();
    for (const Band& band : plot.bands) draw(band);
    for (const Series& series : plot.series) draw(series);
  }

  const std::string& body() const { return body_; }
  double height() const { return bottom_ + 38; }

 private:
  double across(double x) const { return left_ + x_.fraction(x) * (right - left_); }

  // Categories read downwards, and numbers upwards.
  double down(double y) const {
    const double fraction = plot_->y.categories.empty() ? 1 - y_.fraction(y) : y_.fraction(y);
    return top_ + fraction * (bottom_ - top_);
  }

  void draw_legend() {
    std::set<std::string_view> shown;
    double x = 0;
    for (const Series& series : plot_->series) {
      if (series.name.empty() || series.points.empty() || !shown.insert(series.name).second)
        continue;
      const double needed = text_width(shortened(one_line(series.name), max_label)) + 24;
      if (x + needed > width) {
        x = 0;
        top_ += line_height;
      }
      body_ += formatted(R"(<circle cx="{:.1f}" cy="{:.1f}" r="4" class="dots {}"/>)", x + 5,
                         top_ + 6, markup(series.tone));
      body_ += text_at(x + 13, top_ + 10, "key", series.name);
      x += needed;
    }
    if (!shown.empty()) top_ += line_height + 4;
  }

  void draw_grid() {
    std::string lines;
    for (const Tick& tick : y_.ticks()) {
      body_ += text_at(left_ - 7, down(tick.value) + 4, "end", tick.label);
      if (plot_->y.categories.empty())
        lines += formatted("M{:.1f} {:.1f}H{}", left_, down(tick.value), right);
    }
    const std::size_t characters = plot_->x.categories.empty() ? max_label : category_room();
    double free_from = 0;
    for (const Tick& tick : x_.ticks()) {
      const double x = across(tick.value);
      if (plot_->x.categories.empty())
        lines += formatted("M{:.1f} {:.1f}V{:.1f}", x, top_, bottom_);
      const double half = text_width(shortened(one_line(tick.label), characters)) / 2;
      const double middle = std::min(x, width - half);
      if (middle - half < free_from) continue;
      body_ += text_at(middle, bottom_ + 15, "middle", tick.label, characters);
      free_from = middle + half + 3;
    }
    body_ += formatted(R"(<path class="grid" d="{}"/><path class="axis" d="M{:.1f} {:.1f}H{}"/>)",
                       lines, left_, bottom_, right);
    body_ += text_at((left_ + right) / 2, bottom_ + 32, "middle label", plot_->x.label, 50);
  }

  double column_width() const { return across(0.5) - across(-0.5); }

  std::size_t category_room() const {
    return std::max<std::size_t>(9, static_cast<std::size_t>(column_width() / character_width) - 1);
  }

  void draw(const Band& band) {
    const double x = band.along_x ? across(band.from) : left_;
    const double y = band.along_x ? top_ : down(band.to);
    body_ += formatted(R"(<path class="{}" d="M{:.1f} {:.1f}H{:.1f}V{:.1f}H{:.1f}z"/>)",
                       band.from == band.to ? "rule" : "band", x, y,
                       band.along_x ? across(band.to) : right,
                       band.along_x ? bottom_ : down(band.from), x);
  }

  void draw(const Series& series) {
    body_ += formatted(R"(<g class="{}">)", markup(series.tone));
    if (series.mark == Mark::cloud || series.mark == Mark::line || series.mark == Mark::path) {
      // A round cap on a stroke of no length is the shortest way to write a dot.
      const bool is_cloud = series.mark == Mark::cloud;
      std::string steps;
      for (const Point& point : series.points) {
        steps += formatted("{}{:.1f} {:.1f}{}", is_cloud || steps.empty() ? 'M' : 'L',
                           across(point.x), down(point.y), is_cloud ? "h0" : "");
      }
      body_ += formatted(R"(<path class="{}" d="{}"/>)", is_cloud ? "cloud" : "line", steps);
    }
    if (series.mark != Mark::cloud && series.mark != Mark::line) {
      for (const Point& point : series.points) {
        body_ += point.label.empty()
                     ? shape(series, point)
                     : formatted("<g><title>{}</title>{}</g>", markup(shortened(point.label, 200)),
                                 shape(series, point));
      }
    }
    body_ += "</g>";
  }

  std::string shape(const Series& series, const Point& point) const {
    if (series.mark == Mark::cells) return cell(point);
    const double x = across(point.x);
    const double y = down(point.y);
    const double low = across(point.low.value_or(point.x));
    const double high = across(point.high.value_or(point.x));
    if (series.mark == Mark::boxes) {
      return formatted(R"(<path class="box" d="M{0:.1f} {1:.1f}H{2:.1f}v20H{0:.1f}z"/>)"
                       R"(<path class="median" d="M{3:.1f} {1:.1f}v20"/>)",
                       low, y - 10, high, x);
    }
    const std::string bar =
        series.mark == Mark::ranges
            ? formatted(R"(<path class="range" d="M{:.1f} {:.1f}H{:.1f}"/>)", low, y, high)
            : "";
    return formatted(R"({}<circle cx="{:.1f}" cy="{:.1f}" r="3.5" class="{}"/>)", bar, x, y,
                     series.mark == Mark::rings ? "rings" : "dots");
  }

  // A ratio is shaded by its distance from 1, and anything else by its share of the largest. Among
  // shares of the best speed, it is the last few percent that matter.
  double strength_of(double value) const {
    if (plot_->value_unit == Unit::ratio) return std::min(1.0, std::abs(std::log2(value)) / 2);
    return std::pow(value / largest_value_, plot_->value_unit == Unit::percent ? 4 : 1);
  }

  std::string cell(const Point& point) const {
    const double value = point.value.value_or(0);
    const double strength = strength_of(value);
    const double x = across(point.x - 0.5);
    const double y = down(point.y - 0.5);
    return formatted(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" rx="3" )"
                     R"(class="cells" fill-opacity="{:.2f}"/>{})",
                     x + 1, y + 1, column_width() - 2, down(point.y + 0.5) - y - 2,
                     0.12 + 0.45 * strength,
                     text_at(across(point.x), down(point.y) + 4, "middle key",
                             quantity(value, plot_->value_unit)));
  }

  static double largest_value(const Plot& plot) {
    double largest = 0;
    for (const Series& series : plot.series) {
      for (const Point& point : series.points) largest = std::max(largest, point.value.value_or(0));
    }
    return largest;
  }

  const Plot* plot_;
  Scale x_;
  Scale y_;
  double largest_value_ = largest_value(*plot_);
  double left_ = 24;
  double top_ = 2;
  double bottom_ = 0;
  std::string body_;
};

std::string full_title(const Plot& plot) {
  return plot.subject.empty() ? plot.title : formatted("{}: {}", plot.title, plot.subject);
}

}  // namespace

std::string to_inline_svg(const Plot& plot) {
  const Drawing drawing(plot);
  return formatted(
      R"(<svg class="plot" data-kind="{}" viewBox="0 0 {} {:.0f}" role="img" aria-label="{}">{}</svg>)",
      to_string(plot.kind), width, drawing.height(), markup(shortened(full_title(plot), 200)),
      drawing.body());
}

std::string to_svg(const Plot& plot) {
  const Drawing drawing(plot);
  return formatted(
      R"(<svg xmlns="http://www.w3.org/2000/svg" class="plot" data-kind="{}" )"
      R"(viewBox="-12 -34 {} {:.0f}" width="{}" role="img"><title>{}</title><desc>{}</desc>)"
      R"(<style>{}</style><rect class="paper" x="-12" y="-34" width="100%" height="100%"/>{}{}</svg>)"
      "\n",
      to_string(plot.kind), width + 24, drawing.height() + 42, 1.5 * (width + 24),
      markup(full_title(plot)), markup(plot.caption), style_sheet("plot"),
      text_at(0, -13, "title", full_title(plot), 52), drawing.body());
}

}  // namespace iron::report
