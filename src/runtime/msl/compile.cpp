// Which constants and headers matter is known only after compiling, so a kernel takes three cache
// entries. The request without its constants leads to the file's function constants. With their
// values it leads to the reply. That, with the contents of its inputs, leads to the code.
#include "runtime/msl/compile.h"

#include <algorithm>
#include <map>

#include "abi/source_limits.h"
#include "runtime/host/host_compiler.h"
#include "runtime/host/processor.h"
#include "runtime/msl/iron_metal.h"
#include "support/errors.h"
#include "support/file_stamp.h"
#include "support/hash.h"
#include "support/user_files.h"

namespace iron::device {
namespace {

namespace fs = std::filesystem;

using abi::MetalReply;
using abi::MetalRequest;
using Status = MetalReply::Status;

std::vector<std::string> last_of_each_macro(const std::vector<std::string>& defines) {
  const auto name_of = [](std::string_view define) {
    return define.substr(0, define.find_first_of("=("));
  };
  std::vector<std::string> kept;
  for (const std::string& define : defines) {
    std::erase_if(kept,
                  [&](const std::string& other) { return name_of(other) == name_of(define); });
    kept.push_back(define);
  }
  return kept;
}

// A vector is set by "v[0]", "v[1]" and so on, and iron-metal takes it whole.
std::vector<abi::MetalConstantValue> values_of(const Constants& constants) {
  constexpr std::string_view first = "[0]";
  std::vector<abi::MetalConstantValue> values;
  for (const auto& [key, value] : constants.entries()) {
    if (!key.ends_with(first)) {
      values.push_back({key, value.to_string()});
      continue;
    }
    const std::string name = key.substr(0, key.size() - first.size());
    std::vector<std::string> components;
    while (const ConstValue* next = constants.find(formatted("{}[{}]", name, components.size())))
      components.push_back(next->to_string());
    values.push_back({name, join(components, ",")});
  }
  return values;
}

std::string digest_of_file(const Path& path) {
  std::error_code absent;
  return fs::is_regular_file(path, absent) ? digest({read_at_most(path, abi::max_source_mib)}) : "";
}

std::string digest_of_source(const Path& path) {
  try {
    std::error_code absent;
    if (fs::is_other(path, absent)) throw system_error("{} is not a regular file", path.string());
    return digest({read_at_most(path, abi::max_source_mib)});
  } catch (const Error& error) {
    throw Error(Error::Kind::compile, error.what());
  }
}

std::string request_key(MetalRequest request) {
  request.constants.clear();
  const Path compiler = find_iron_metal();
  const std::string identity =
      formatted("{} {} {}", compiler.string(), stamp_text(compiler), stamp_text(request.libdevice));
  // From another folder, the same relative paths name other headers than the reply's inputs.
  const std::string file = request.text || request.files.contains(request.path)
                               ? ""
                               : digest_of_source(request.path) + fs::current_path().string();
  const std::string threads = environment("IRON_METAL_THREADS");  // iron-metal reads it.
  return digest({identity, this_processor().identity, abi::to_cbor(request), file, threads});
}

std::string reply_key(const std::string& base, const MetalRequest& request,
                      const MetalReply& reply) {
  return digest({base, specialization_of(request, reply.constants)}) + ".reply";
}

std::string code_key(std::string key, const MetalRequest& request, const MetalReply& reply) {
  for (const auto& [path, contents] : reply.inputs) key = digest({key, path, contents});
  return key + (request.task == abi::MetalTask::ptx ? ".ptx" : ".so");
}

// An entry that cannot be read, or whose inputs cannot, is only a miss.
std::optional<MetalReply> find_current(const KernelCache& cache, const std::string& key) {
  const auto is_unchanged = [](const abi::MetalInput& input) {
    return digest_of_file(input.path) == input.digest;
  };
  try {
    const std::optional<std::string> entry = cache.find(key);
    if (!entry) return std::nullopt;
    MetalReply reply = abi::parse_metal_reply(*entry);
    if (std::ranges::all_of(reply.inputs, is_unchanged)) return reply;
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

CompiledMetal compiled(MetalReply reply, std::string code, Path cached) {
  if (!reply.kernel) throw internal_error("iron-metal compiled a kernel and did not describe it");
  return {std::move(*reply.kernel), std::move(reply.constants), std::move(code),
          std::move(cached),        std::move(reply.inputs),    std::move(reply.linked)};
}

std::optional<CompiledMetal> find_compiled(const KernelCache& cache, const std::string& base,
                                           const MetalRequest& request) {
  const std::optional<MetalReply> declared = find_current(cache, base + ".constants");
  if (!declared) return std::nullopt;
  const std::string key = reply_key(base, request, *declared);
  std::optional<MetalReply> reply = find_current(cache, key);
  // The constants may have been those of another version of a header.
  if (!reply || reply_key(base, request, *reply) != key) return std::nullopt;
  const std::string entry = code_key(key, request, *reply);
  std::optional<std::string> code = cache.find(entry);
  if (!code) return std::nullopt;
  return compiled(std::move(*reply), std::move(*code), cache.path_of(entry));
}

Error refusal(const MetalRequest& request, const MetalReply& reply) {
  const std::string words(trim(reply.diagnostics));
  if (reply.status == Status::bad_source)
    return {Error::Kind::compile, formatted("cannot compile {}:\n{}", request.path, words)};
  const bool exists = std::ranges::find(reply.kernels, request.kernel) != reply.kernels.end();
  return {exists ? Error::Kind::usage : Error::Kind::compile, words};
}

}  // namespace

std::string specialization_of(const MetalRequest& request,
                              const std::vector<abi::MetalFunctionConstant>& declared) {
  std::map<unsigned, std::string> values;
  for (const auto& [key, value] : request.constants) {
    for (const abi::MetalFunctionConstant& constant : declared) {
      if (key == constant.name || key == formatted("{}", constant.index))
        values[constant.index] += formatted("={}", value);
    }
  }
  std::string text;
  for (const auto& [index, value] : values) text += formatted("{}{}\n", index, value);
  return text;
}

MetalRequest metal_request(abi::MetalTask task, const detail::MetalSource& source,
                           const Constants& constants) {
  abi::language_version(source.standard);  // Refuses one that Metal lacks.
  return {.task = task,
          .path = source.file,
          .include_paths = source.include,
          .defines = last_of_each_macro(source.defines),
          .fast_math = source.fast_math,
          .standard = source.standard,
          .preincludes = source.preincludes,
          .links = source.links,
          .kernel = source.function,
          .constants = values_of(constants)};
}

MetalRequest metal_request(abi::MetalTask task, const emit::Source& source) {
  return {.task = task,
          .path = source.plan.entry + ".metal",
          .text = source.text(),
          .fast_math = source.fast_math,
          .kernel = source.plan.entry};
}

MetalReply check_metal(const MetalRequest& request, const KernelCache& cache) {
  const std::string key = request_key(request) + ".reply";
  if (std::optional<MetalReply> reply = find_current(cache, key)) return std::move(*reply);
  MetalReply reply = ask_iron_metal(request);
  if (reply.status == Status::compiled) cache.store(key, abi::to_cbor(reply));
  return reply;
}

CompiledMetal compile_metal(MetalRequest request, const KernelCache& cache) {
  const std::string base = request_key(request);
  const auto reservation = KernelCache::reserve(base);
  if (auto found = find_compiled(cache, base, request)) return std::move(*found);

  const TemporaryDirectory folder;
  request.output = folder.path() / "kernel";
  MetalReply reply = ask_iron_metal(request);
  if (reply.status != Status::compiled) throw refusal(request, reply);

  reply.kernels.clear();  // There can be thousands, which every hit would have to decode.
  const std::string key = reply_key(base, request, reply);
  const std::string entry = code_key(key, request, reply);
  std::string code = request.task == abi::MetalTask::describe ? "" : read_file(request.output);
  const bool is_kept = cache.store(entry, code);
  cache.store(key, abi::to_cbor(reply));
  MetalReply declared;
  declared.constants = reply.constants;
  cache.store(base + ".constants", abi::to_cbor(declared));
  return compiled(std::move(reply), std::move(code), is_kept ? cache.path_of(entry) : Path());
}

HostLibrary compile_for_host(const MetalRequest& request, const CodeStore& store) {
  CompiledMetal found = store.get_metal(request, [&](const KernelCache& cache) {
    MetalRequest linked = request;
    linked.linker = find_host_compiler();
    return compile_metal(std::move(linked), cache);
  });
  return {load_library({std::move(found.code), found.cached}), std::move(found.kernel),
          std::move(found.constants)};
}

}  // namespace iron::device
