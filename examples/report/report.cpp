// Turns a saved run into a page, its data as JSON, and an SVG file for each plot.
//
//     report <run.jsonl
#include <iron/report.h>

#include <fstream>
#include <iostream>
#include <sstream>

namespace report = iron::report;

int main() try {
  std::ostringstream stream;
  stream << std::cin.rdbuf();
  const report::PlotDocument document = report::document_from_jsonl(stream.str(), "standard input");
  std::cout << "Run " << document.run_id() << " on " << document.target() << '\n';
  for (const std::string& warning : document.warnings()) std::cerr << warning << '\n';

  std::ofstream("report.html") << report::html(document);
  std::ofstream("report.json") << report::plot_json(document);
  int number = 0;
  for (const report::Figure& figure : document.plots()) {
    const std::string file = std::to_string(number++) + ".svg";
    std::ofstream(file) << report::plot_svg(figure);
    std::cout << file << '\t' << figure.kind() << '\t' << figure.subject() << '\t' << figure.title()
              << '\n';
  }
} catch (const iron::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
