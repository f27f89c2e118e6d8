#include "harness/setup/metal_files.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "harness/setup/flags.h"
#include "harness/setup/metal_defaults.h"
#include "runtime/backend.h"
#include "runtime/msl/compile.h"
#include "support/errors.h"
#include "support/sources.h"

namespace iron::runner {
namespace {

events::File::Parameter record_of(const abi::MetalParameter& parameter, bool is_member) {
  constexpr std::array<const char*, 5> kinds{"buffer", "threadgroup", "texture", "sampler",
                                             "builtin"};
  events::File::Parameter record{parameter.name, parameter.type,
                                 kinds.at(static_cast<std::size_t>(parameter.kind))};
  if (is_member) {
    record.offset = parameter.offset;
  } else if (parameter.kind == abi::MetalParameter::Kind::builtin) {
    record.attribute = parameter.attribute;
    return record;
  } else {
    record.index = parameter.index;
  }
  record.element_bytes = parameter.element_bytes;
  for (const abi::MetalField& field : parameter.fields)
    record.fields.push_back(
        {field.path, field.offset, std::string(to_string(field.dtype)), field.count});
  for (const abi::MetalParameter& member : parameter.members)
    record.members.push_back(record_of(member, true));
  return record;
}

events::File check_file(const std::string& path, const requests::MetalOptions& options) {
  try {
    abi::MetalReply reply = device::check_metal(
        device::metal_request(abi::MetalTask::check, with_defaults({path}, options)),
        device::KernelCache::standard());
    events::File file{path, reply.status == abi::MetalReply::Status::compiled,
                      std::move(reply.kernels), std::string(trim(reply.diagnostics))};
    if (file.ok && file.kernels.empty())
      file.message = formatted("{} has no kernel, so only its declarations were checked", path);
    for (const abi::MetalKernel& kernel : reply.signatures) {
      events::File::Signature& signature = file.signatures.emplace_back(
          events::File::Signature{kernel.name, kernel.file, kernel.line});
      for (const abi::MetalParameter& parameter : kernel.parameters)
        signature.parameters.push_back(record_of(parameter, false));
    }
    return file;
  } catch (const std::exception& error) {
    return {path, false, {}, error.what()};
  }
}

std::string binding_of(const abi::MetalParameter& parameter) {
  using Kind = abi::MetalParameter::Kind;
  switch (parameter.kind) {
    case Kind::buffer: return formatted("buffer({})", parameter.index);
    case Kind::threadgroup: return formatted("threadgroup({})", parameter.index);
    case Kind::texture: return formatted("texture({})", parameter.index);
    case Kind::sampler: return formatted("sampler({})", parameter.index);
    default: return parameter.attribute;
  }
}

std::string scalars(DType dtype, std::size_t count) {
  return count == 1 ? std::string(to_string(dtype)) : formatted("{}[{}]", to_string(dtype), count);
}

}  // namespace

void check_files(const std::vector<std::string>& files, const requests::MetalOptions& options,
                 const std::function<void(const events::File&)>& receive) {
  requests::MetalOptions linked = options;
  linked.links.insert(linked.links.end(), files.begin(), files.end());
  std::vector<std::promise<events::File>> promises(files.size());
  std::vector<std::future<events::File>> results;
  for (auto& promise : promises) results.push_back(promise.get_future());

  std::atomic<std::size_t> next = 0;
  const auto take_files = [&] {
    for (std::size_t i = next++; i < files.size(); i = next++)
      promises[i].set_value(check_file(files[i], linked));
  };
  std::vector<std::future<void>> threads;
  while (threads.size() <
         std::min<std::size_t>(files.size(), std::max(1U, std::thread::hardware_concurrency())))
    threads.push_back(std::async(std::launch::async, take_files));
  try {
    for (auto& result : results) receive(result.get());
  } catch (...) {
    next = files.size();  // The threads take no more, and their futures wait for them.
    throw;
  }
}

std::vector<events::File> check_project_files(const requests::MetalOptions& options) {
  std::vector<std::string> paths;
  for (const char* folder : {"metal", "src"}) {
    for (const Path& path : find_sources(folder, {".metal"})) {
      const bool was_emitted = std::filesystem::exists(path.string() + ".json");
      if (!was_emitted) paths.push_back(path);
    }
  }
  std::vector<events::File> files;
  check_files(paths, options, [&](const events::File& file) { files.push_back(file); });
  return files;
}

std::string describe_metal_kernel(const requests::MetalKernel& named) {
  const auto program = device::open_backend("sim")->load_metal(
      with_defaults({named.file, named.name}, named.options), constants_of(named.constants));
  const abi::MetalKernel& kernel = program->reflection();
  std::string text = formatted("kernel {}  // {}:{}\n", kernel.name, kernel.file, kernel.line);
  for (const abi::MetalParameter& parameter : kernel.parameters) {
    text += formatted("  {} {} [[{}]]{}\n", parameter.type, parameter.name, binding_of(parameter),
                      parameter.is_used ? "" : "  // unused");
    for (const abi::MetalField& field : parameter.fields) {
      text += formatted("    {}.{}: {} at byte {}\n", parameter.name, field.path,
                        scalars(field.dtype, field.count), field.offset);
    }
    for (const abi::MetalParameter& member : parameter.members)
      text += formatted("    {}.{}: {} at byte {}\n", parameter.name, member.name, member.type,
                        member.offset);
  }
  for (const abi::MetalFunctionConstant& constant : program->function_constants()) {
    text += formatted("{}: {} [[function_constant({})]]\n", constant.name,
                      scalars(constant.dtype, constant.components), constant.index);
  }
  return text;
}

}  // namespace iron::runner
