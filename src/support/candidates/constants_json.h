// Named numbers as a JSON object, for records and for the tuning file.
#pragma once

#include <iron/const_value.h>

#include <nlohmann/json.hpp>

#include "support/errors.h"

namespace iron {

inline nlohmann::ordered_json constants_to_json(const Constants& constants) {
  auto object = nlohmann::ordered_json::object();
  for (const auto& [name, value] : constants.entries()) {
    if (value.is_floating()) {
      object[name] = value.to_double();
    } else if (value.fits(u64)) {
      object[name] = value.bits(u64);
    } else {
      object[name] = static_cast<std::int64_t>(value.bits(i64));
    }
  }
  return object;
}

/// Throws an `Error` that names `field` unless it is an object of numbers and booleans
inline Constants constants_from_json(std::string_view field, const nlohmann::ordered_json& object) {
  if (!object.is_object())
    throw usage_error("the field '{}' cannot be {}", field, object.type_name());
  Constants constants;
  for (const auto& [name, value] : object.items()) {
    if (value.is_number_float()) {
      constants.set(name, value.get<double>());
    } else if (value.is_number_unsigned()) {
      constants.set(name, value.get<std::uint64_t>());
    } else if (value.is_number_integer()) {
      constants.set(name, value.get<std::int64_t>());
    } else if (value.is_boolean()) {
      constants.set(name, value.get<bool>());
    } else {
      throw usage_error("'{}' in the field '{}' cannot be {}", name, field, value.type_name());
    }
  }
  return constants;
}

}  // namespace iron
