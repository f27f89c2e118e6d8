#include "harness/setup/flags.h"

#include "support/errors.h"
#include "support/parse.h"

namespace iron::runner {

std::vector<Assigned> assignments(const std::vector<std::string>& uses, std::string_view flag,
                                  std::string_view form) {
  std::vector<Assigned> all;
  for (const std::string& use : uses) {
    const std::size_t equals = use.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == use.size())
      throw usage_error("{} takes {}, and was given '{}'", flag, form, use);
    all.push_back({use.substr(0, equals), use.substr(equals + 1)});
  }
  return all;
}

Constants constants_of(const std::vector<std::string>& uses) {
  Constants constants;
  for (const auto& [key, text] : assignments(uses, "--constant", "NAME=NUMBER")) {
    const std::vector<std::string> items = split(text, ',');
    for (std::size_t i = 0; i < items.size(); ++i) {
      const auto value = parse_number(items[i]);
      if (!value)
        throw usage_error("--constant takes NAME=NUMBER, and was given '{}={}'", key, text);
      constants.set(items.size() == 1 ? key : formatted("{}[{}]", key, i), *value);
    }
  }
  return constants;
}

Dim3 dim3_of(std::vector<std::uint64_t> sizes) {
  sizes.resize(3, 1);
  return {sizes[0], sizes[1], sizes[2]};
}

}  // namespace iron::runner
