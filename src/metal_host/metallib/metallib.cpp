#include "metal_host/metallib/metallib.h"

#include <algorithm>

#include "abi/source_limits.h"
#include "runtime/msl/compile.h"
#include "runtime/msl/iron_metal.h"
#include "support/errors.h"
#include "support/hash.h"
#include "support/user_files.h"

namespace iron::metal_host {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view signature = "Iron metallib 1\n";

abi::MetalReply checked(const abi::MetalRequest& request) {
  abi::MetalReply reply = device::check_metal(request, device::KernelCache::standard());
  if (reply.status != abi::MetalReply::Status::compiled)
    throw Error(Error::Kind::compile, reply.diagnostics);
  reply.signatures.clear();
  return reply;
}

void make_absolute(std::string& path) { path = fs::absolute(path).lexically_normal(); }

// A linked file is compiled with its importer's flags, so this text puts its own in their place.
std::string with_own_macros(const abi::MetalRequest& linked, const abi::MetalRequest& importer) {
  std::string text;
  for (const std::string& define : importer.defines)
    text += formatted("#undef {}\n", define.substr(0, define.find_first_of("=(")));
  for (const std::string& define : linked.defines) {
    const std::size_t equals = define.find('=');
    const std::string value = equals == std::string::npos ? "1" : define.substr(equals + 1);
    text += replace_all(formatted("#define {} {}", define.substr(0, equals), value), "\n", " ") +
            "\n\n";
  }
  for (const std::string& file : linked.preincludes) text += formatted("#include \"{}\"\n", file);
  return text + formatted("#include \"{}\"\n", linked.path);
}

}  // namespace

abi::MetalObject compile_object(abi::MetalRequest request) {
  if (!request.files.contains(request.path)) make_absolute(request.path);
  std::ranges::for_each(request.include_paths, make_absolute);
  for (std::string& file : request.preincludes) {
    if (fs::exists(file)) make_absolute(file);
  }
  abi::MetalReply reply = checked(request);
  const Path library =
      device::find_iron_metal().parent_path().parent_path().parent_path() / "share/iron/metal";
  for (const auto& [path, digest] : std::exchange(reply.inputs, {})) {
    if (!digest.empty() && !is_within(fs::canonical(path), fs::canonical(library)))
      request.files[Path(path).lexically_normal()] = read_at_most(path, abi::max_source_mib);
  }
  return {std::move(request), std::move(reply)};
}

void link_objects(Objects& objects) {
  std::map<std::string, std::string> homes;
  for (const auto& [request, reply] : objects) {
    for (const std::string& kernel : reply.kernels) {
      const auto [home, is_new] = homes.try_emplace(kernel, request.path);
      if (!is_new)
        throw usage_error("the kernel '{}' is defined in {} and again in {}", kernel, home->second,
                          request.path);
    }
  }
  for (auto& [request, reply] : objects) {
    if (!std::exchange(request.links_later, false) || !reply.has_imports) continue;
    for (const auto& [other, unused] : objects) {
      if (&other == &request) continue;
      request.links.push_back(other.path + ".linked");
      request.files[request.links.back()] = with_own_macros(other, request);
      request.files.insert(other.files.begin(), other.files.end());
      for (const std::string& folder : other.include_paths) {
        if (std::ranges::count(request.include_paths, folder) == 0)
          request.include_paths.push_back(folder);
      }
    }
    reply = checked(request);
    reply.inputs.clear();
  }
}

std::string to_metallib(const Objects& objects) {
  const std::string body = abi::to_cbor(objects);
  return formatted("{}{}{}", signature, digest({body}), body);
}

bool is_metallib(std::string_view bytes) { return bytes.starts_with(signature); }

Objects parse_metallib(std::string_view bytes) {
  if (bytes.starts_with("MTLB"))
    throw usage_error(
        "this is a library of Apple's compiler, which Iron cannot run: build it with Iron's xcrun");
  if (!is_metallib(bytes)) throw usage_error("this is not a library that Iron's xcrun wrote");
  bytes.remove_prefix(signature.size());
  if (bytes.size() < digest_size ||
      digest({bytes.substr(digest_size)}) != bytes.substr(0, digest_size))
    throw usage_error("this library is damaged: build it again");
  return abi::parse_metal_objects(bytes.substr(digest_size));
}

}  // namespace iron::metal_host
