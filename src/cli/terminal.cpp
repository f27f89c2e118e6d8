#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "support/errors.h"
#include "support/process.h"
#include "support/utf8.h"

namespace iron::cli {
namespace {

bool is_terminal(int descriptor) {
  return ::isatty(descriptor) != 0 && environment("TERM") != "dumb";
}

bool takes_colour(int descriptor) {
  return is_terminal(descriptor) && environment("NO_COLOR").empty();
}

std::string paint(bool enabled, Style style, std::string_view text) {
  constexpr std::array codes{"1", "2", "1;31", "32", "1;33"};
  return enabled ? formatted("\033[{}m{}\033[0m", codes.at(static_cast<std::size_t>(style)), text)
                 : std::string(text);
}

}  // namespace

Terminal::Terminal()
    : colours_output_(takes_colour(STDOUT_FILENO)),
      colours_errors_(takes_colour(STDERR_FILENO)),
      has_status_line_(is_terminal(STDERR_FILENO)) {}

Terminal::~Terminal() { clear_status(); }

std::string Terminal::styled(Style style, std::string_view text) const {
  return paint(colours_output_, style, text);
}

void Terminal::clear_status() noexcept {
  if (status_shown_) write_all(STDERR_FILENO, "\r\033[K");
  status_shown_ = false;
}

void Terminal::print(std::string_view line) {
  clear_status();
  if (write_all(STDOUT_FILENO, std::string(line) + '\n')) return;
  if (errno == EPIPE) throw Interrupted{SIGPIPE};
  throw system_error("cannot write to standard output: {}", last_system_error());
}

void Terminal::note(std::string_view line) {
  clear_status();
  write_all(STDERR_FILENO, std::string(line) + '\n');
}

void Terminal::error(std::string_view message) {
  note(paint(colours_errors_, Style::red, "error: ") + printable(message));
}

void Terminal::warning(std::string_view message) {
  note(paint(colours_errors_, Style::yellow, "warning: ") + printable(message));
}

bool Terminal::status(std::string_view text) {
  if (!has_status_line_) return false;
  winsize size{};
  const std::size_t columns =
      ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
  // A line that wrapped could not be erased.
  const std::string shown(first_columns(printable_name(text), columns - 1));
  write_all(STDERR_FILENO, "\r\033[K" + paint(colours_errors_, Style::dim, shown));
  status_shown_ = true;
  return true;
}

std::string printable(std::string_view text) {
  std::string shown;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_control = (byte < 0x20 && c != '\n' && c != '\t') || byte == 0x7F;
    shown += is_control ? formatted("\\x{:02x}", byte) : std::string(1, c);
  }
  return shown;
}

std::string printable_name(std::string_view name) {
  return replace_all(replace_all(printable(name), "\n", "\\x0a"), "\t", "\\x09");
}

std::string padded(std::string_view text, std::size_t width) {
  return std::string(text) + std::string(width - std::min(width, display_width(text)), ' ');
}

}  // namespace iron::cli
