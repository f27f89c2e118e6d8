#include "tests/support/mock_metal.h"

#include <algorithm>

#include "support/errors.h"
#include "support/files.h"
#include "support/numbers.h"

namespace iron::testing {
namespace {

using namespace device::apple;

using Bytes = std::vector<std::byte>;

detail::MetalSource source_of(const std::vector<std::string>& arguments) {
  detail::MetalSource source{arguments.at(arguments.size() - 3)};
  source.fast_math = std::ranges::count(arguments, "-fno-fast-math") == 0;
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    if (arguments[i - 1] == "-I") source.include.push_back(arguments[i]);
    if (arguments[i - 1] == "-D") source.defines.push_back(arguments[i]);
    if (arguments[i - 1] == "-include") source.preincludes.push_back(arguments[i]);
    if (arguments[i].starts_with("-std=")) source.standard = arguments[i].substr(5);
    if (arguments[i].ends_with(".metal") && i + 3 < arguments.size())
      source.links.push_back(arguments[i]);
  }
  return source;
}

Constants constants_of(const PipelineRequest& request) {
  Constants constants;
  for (const auto& [constant, bytes] : request.constants) {
    const std::vector<double> values =
        decode_values(std::as_bytes(std::span(bytes)), constant.dtype);
    if (values.size() != (constant.components == 3 ? 4 : constant.components))
      throw internal_error("Metal would read past the value of '{}'", constant.name);
    for (unsigned i = 0; i < constant.components; ++i) {
      const bool is_whole = !is_float(constant.dtype);
      constants.set(formatted("{}[{}]", constant.index, i),
                    is_whole ? ConstValue(static_cast<std::int64_t>(values[i])) : values[i]);
    }
  }
  return constants;
}

Argument texture_for(const abi::MetalParameter& parameter, const Dispatch& dispatch) {
  for (const Dispatch::Texture& texture : dispatch.textures) {
    if (texture.texels.index != parameter.index) continue;
    if (texture.type != parameter.texture)
      throw internal_error("texture {} has another type", parameter.index);
    const BufferView texels(
        &static_cast<Bytes*>(texture.texels.object.get())->at(texture.texels.offset),
        texture.size.volume() * texture.channels, texture.dtype);
    return texture.type == abi::TextureType::texture1d_array
               ? TextureView(texels, texture.size.x, texture.size.z)
               : TextureView(texels, texture.size.x, texture.size.y, texture.size.z);
  }
  return {};
}

Argument argument_for(const abi::MetalParameter& parameter, Dispatch& dispatch) {
  if (parameter.kind == abi::MetalParameter::Kind::threadgroup) {
    for (const auto& [index, length] : dispatch.threadgroups) {
      if (length % 16 != 0) throw internal_error("Metal refuses a length of {}", length);
      if (index == parameter.index) return ThreadgroupBytes{length};
    }
    return ThreadgroupBytes{0};
  }
  if (parameter.kind == abi::MetalParameter::Kind::texture) return texture_for(parameter, dispatch);
  for (const auto& [index, state] : dispatch.samplers) {
    if (parameter.kind == abi::MetalParameter::Kind::sampler && index == parameter.index)
      return std::bit_cast<Sampler>(state);
  }
  if (parameter.kind != abi::MetalParameter::Kind::buffer) return {};
  for (auto& [index, value] : dispatch.bytes) {
    if (index == parameter.index) return BufferView(value.data(), value.size(), u8);
  }
  for (const auto& [index, object, offset] : dispatch.buffers) {
    Bytes& bytes = *static_cast<Bytes*>(object.get());
    if (index == parameter.index) return BufferView(&bytes.at(offset), bytes.size() - offset, u8);
  }
  throw internal_error("nothing is bound to buffer {}", parameter.index);
}

void launch(Dispatch dispatch) {
  const auto& program = *static_cast<const device::MetalProgram*>(dispatch.pipeline.get());
  std::vector<Argument> arguments;
  for (const abi::MetalParameter& parameter : program.reflection().parameters) {
    if (parameter.kind != abi::MetalParameter::Kind::builtin)
      arguments.push_back(argument_for(parameter, dispatch));
  }
  program.launch(dispatch.counts_threads ? Grid::threads(dispatch.count, dispatch.group)
                                         : Grid::groups(dispatch.count, dispatch.group),
                 arguments, {});
}

}  // namespace

SharedBuffer MockGpu::allocate(std::size_t bytes) {
  const auto memory = std::make_shared<Bytes>(bytes, std::byte{0xAB});
  return {memory, memory->data(), std::bit_cast<std::uintptr_t>(memory->data())};
}

Pipeline MockGpu::make_pipeline(const PipelineRequest& request) {
  const std::size_t gap = request.metallib.find("\n\n");
  const std::vector<std::string> arguments = split(request.metallib.substr(0, gap), '\n');
  detail::MetalSource source = source_of(arguments);
  source.function = request.function;
  // The copy in the metallib is what runs, with the headers beside its original.
  const TemporaryDirectory folder;
  source.include.insert(source.include.begin(), Path(source.file).parent_path());
  source.file = folder.path() / "copy.metal";
  write_file(source.file, request.metallib.substr(gap + 2));
  const auto program = cpu_->load_metal(source, constants_of(request));

  const std::scoped_lock lock(mutex_);
  compiler_arguments = arguments;
  requested_threads = request.threads;
  return {std::const_pointer_cast<device::MetalProgram>(program),
          request.threads != 0 ? request.threads : max_threads,
          program->reflection().threadgroup_bytes};
}

Completion MockGpu::run(std::span<const Dispatch> dispatches) {
  command_buffers.push_back(dispatches.size());
  if (auto scripted = std::exchange(next_completion, {})) return *scripted;
  Completion completion{.start_seconds = ++clock_seconds_};
  for (const Dispatch& dispatch : dispatches) {
    counted_threads.push_back(dispatch.counts_threads);
    reachable_buffers = dispatch.reachable.size();
    clock_seconds_ += seconds_per_dispatch;
    try {
      launch(dispatch);
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::assertion) throw;
      // Metal would show only what the kernel logged, which is the start of this.
      const std::string_view text = error.what();
      completion.log.push_back({std::string(text.substr(0, text.rfind(" (in "))), true});
    }
  }
  completion.end_seconds = clock_seconds_;
  return completion;
}

}  // namespace iron::testing
