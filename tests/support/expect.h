// Assertions on messages and other text.
#pragma once

#include <gtest/gtest.h>
#include <iron/error.h>

#include <initializer_list>
#include <string>
#include <string_view>

namespace iron::testing {

inline ::testing::AssertionResult contains(const std::string& text,
                                           std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    if (text.find(part) == std::string::npos)
      return ::testing::AssertionFailure() << "\"" << part << "\" is not in:\n" << text;
  }
  return ::testing::AssertionSuccess();
}

/// Whether a call throws an `Error` of this kind, whose message has every part
template <class Call>
::testing::AssertionResult fails(Error::Kind kind, const Call& call,
                                 std::initializer_list<std::string_view> parts) {
  try {
    call();
  } catch (const Error& error) {
    if (error.kind() != kind)
      return ::testing::AssertionFailure() << "another kind of error: " << error.what();
    return contains(error.what(), parts);
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

template <class Call>
::testing::AssertionResult is_refused(const Call& call,
                                      std::initializer_list<std::string_view> parts) {
  return fails(Error::Kind::usage, call, parts);
}

inline std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1))
    ++count;
  return count;
}

}  // namespace iron::testing
