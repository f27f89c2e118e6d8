// The encoding of what passes between Iron's own programs. Users never see it.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "support/errors.h"

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& to, const std::optional<T>& from) {
    if (from) to = *from;
  }
  static void from_json(const json& from, std::optional<T>& to) {
    to = from.is_null() ? std::nullopt : std::optional(from.get<T>());
  }
};

namespace iron::abi {

/// Encode as CBOR. Paths and source text need not be UTF-8, which JSON's own text must be.
template <class Document>
std::string encode(const Document& document) {
  std::string bytes;
  nlohmann::json::to_cbor(nlohmann::json(document), bytes);
  return bytes;
}

template <class Document>
Document decode(std::string_view bytes, std::string_view what) {
  try {
    return nlohmann::json::from_cbor(bytes).get<Document>();
  } catch (const nlohmann::json::exception& error) {
    throw system_error("cannot read {}: {}", what, error.what());
  }
}

}  // namespace iron::abi
