// A stream is somebody else's text. Whatever it holds has to stay text in each kind of output.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace iron::report {

/// Return valid UTF-8 in which controls, but for newlines and tabs, are spelled out, as "\x1b"
std::string visible(std::string_view text);

/// As `visible`, with newlines and tabs spelled out too
std::string one_line(std::string_view text);

/// Return text for the content or a quoted attribute of an HTML, SVG or XML element
std::string markup(std::string_view text);

/// Return text for one cell of a Markdown table
std::string markdown(std::string_view text);

/// Return text of at most this display width, with an ellipsis in place of its middle
std::string shortened(std::string_view text, std::size_t columns);

}  // namespace iron::report
