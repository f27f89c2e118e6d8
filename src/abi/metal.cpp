#include "abi/metal.h"

#include "abi/cbor.h"
#include "support/text.h"

namespace iron::abi {

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann finds these by their arguments' namespace.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MetalConstantValue, key, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MetalRequest, task, path, text, include_paths, defines,
                                   fast_math, standard, preincludes, links, kernel, constants,
                                   linker, capability, libdevice, output, files, links_later,
                                   zeroes_unset_constants)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MetalField, path, offset, dtype, count, id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MetalParameter, name, type, kind, index, attribute, element,
                                   dtype, components, element_bytes, alignment, fields,
                                   is_reference, is_const, is_used, is_coherent, texture, rank,
                                   members, offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MetalFunctionConstant, name, index, dtype, components)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MetalMessage, text, file, line, is_error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MetalKernel, name, file, line, parameters, max_threads,
                                   threadgroup_bytes, messages, required_threads, zeroed_constants)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MetalInput, path, digest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MetalReply, status, diagnostics, kernels, constants, kernel,
                                   inputs, signatures, linked, has_imports)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MetalObject, request, reply)
// NOLINTEND(misc-use-internal-linkage)

std::string to_cbor(const std::vector<MetalObject>& objects) { return encode(objects); }

std::vector<MetalObject> parse_metal_objects(std::string_view cbor) {
  return decode<std::vector<MetalObject>>(cbor, "the library");
}

std::string to_cbor(const MetalRequest& request) { return encode(request); }

std::string to_cbor(const MetalReply& reply) { return encode(reply); }

MetalRequest parse_metal_request(std::string_view cbor) {
  return decode<MetalRequest>(cbor, "the request to iron-metal");
}

MetalReply parse_metal_reply(std::string_view cbor) {
  return decode<MetalReply>(cbor, "the reply from iron-metal");
}

unsigned language_version(std::string_view standard) {
  constexpr unsigned by_default = 400;
  constexpr unsigned first_unified = 300;
  if (standard.empty()) return by_default;
  for (const unsigned version :
       {100U, 110U, 120U, 200U, 210U, 220U, 230U, 240U, 300U, 310U, 320U, 400U, 410U}) {
    const std::string name = formatted("metal{}.{}", version / 100, version / 10 % 10);
    const bool matches =
        version >= first_unified
            ? standard == name
            : standard == "macos-" + name || standard == "osx-" + name || standard == "ios-" + name;
    if (matches) return version;
  }
  throw usage_error(
      "there is no Metal standard '{}': they are metal3.0, metal3.1, metal3.2, metal4.0 and metal4.1, and macos- or ios- with metal1.0 to metal2.4",
      standard);
}

}  // namespace iron::abi
