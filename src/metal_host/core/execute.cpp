#include "metal_host/core/execute.h"

#include <algorithm>
#include <cstring>

#include "metal_host/core/capture.h"
#include "metal_host/core/packed_texture.h"
#include "metal_host/core/session.h"
#include "support/errors.h"

namespace iron::metal_host {
namespace {

namespace sim = device::sim;
using Kind = abi::MetalParameter::Kind;

std::uintptr_t number_of(const std::byte* address) {
  return reinterpret_cast<std::uintptr_t>(address);
}

// Returns null unless this is private memory on `sim`.
std::uint8_t* unwritten_flags(const std::byte* address) {
  sim::Unwritten* unwritten = Session::get().launcher.find_unwritten(address);
  return unwritten != nullptr ? unwritten->bytes.data() + (address - unwritten->start) : nullptr;
}

void require_written(const Origin& origin, const Position& start, std::size_t bytes) {
  const std::uint8_t* flags = unwritten_flags(start.data());
  const std::uint8_t* first = flags != nullptr ? std::find(flags, flags + bytes, 1) : nullptr;
  if (first == nullptr || first == flags + bytes) return;
  report(FindingKind::uninitialized_read, "private",
         {formatted("{} reads byte {} of {}, which is private, and which nothing has written",
                    origin.describe(), start.offset + static_cast<std::size_t>(first - flags),
                    start.resource->describe()),
          &origin});
}

Dim3 count_of(const Dispatch& dispatch, Footprint& footprint) {
  if (!dispatch.indirect.resource) return dispatch.count;
  std::array<std::uint32_t, 3> groups{};
  require_written(dispatch.origin, dispatch.indirect, sizeof groups);
  std::memcpy(groups.data(), dispatch.indirect.data(), sizeof groups);
  footprint.add(number_of(dispatch.indirect.data()), sizeof groups, sim::plain_read, 0);
  return {groups[0], groups[1], groups[2]};
}

std::vector<Argument> arguments_of(const Dispatch& dispatch, PackedTextures& textures) {
  std::vector<Argument> arguments;
  auto given = dispatch.arguments.begin();
  for (const abi::MetalParameter& parameter : dispatch.origin.pipeline->reflection().parameters) {
    const auto& [memory, threadgroup_bytes, sampler] = *given++;
    if (parameter.kind == Kind::builtin) continue;
    Argument& argument = arguments.emplace_back();
    if (sampler) argument = *sampler;
    if (threadgroup_bytes != 0) argument = ThreadgroupBytes{threadgroup_bytes};
    if (!memory.resource) continue;
    if (parameter.kind == Kind::buffer) {
      // Later kernels may follow a pointer that this one stores, which must then be resident.
      if (dispatch.origin.pipeline->kernel().stores_pointers() && !memory.resource->is_inline)
        address_of(memory.resource);
      argument = BufferView(memory.data(), memory.bytes_left(), u8);
    } else {
      argument = textures.view_of(*memory.resource, !parameter.is_const);
    }
  }
  return arguments;
}

}  // namespace

std::optional<Error> execute(const Dispatch& dispatch, Footprint& footprint) {
  if (dispatch.is_invalid) return usage_error("{} is invalid", dispatch.origin.describe());
  const Dim3 count = count_of(dispatch, footprint);
  if (count.x == 0 || count.y == 0 || count.z == 0) return std::nullopt;

  Session& session = Session::get();
  std::optional<Capture> capture;
  std::optional<Error> failure;
  try {
    if (!session.captures.empty()) capture.emplace(dispatch, count);
    PackedTextures textures;
    const std::vector<Argument> arguments = arguments_of(dispatch, textures);
    const sim::HostKernel& kernel = dispatch.origin.pipeline->kernel();
    if (!session.checks || dispatch.group.volume() > max_group_size)
      session.launcher.check_limits(kernel, dispatch.group, arguments);
    session.launcher.launch(kernel,
                            dispatch.counts_threads ? Grid::threads(count, dispatch.group)
                                                    : Grid::groups(count, dispatch.group),
                            arguments, session.checks ? &footprint : nullptr);
    textures.write_back(footprint);
  } catch (const Error& error) {
    failure = error;
  }
  const bool has_new_findings = report_launch(dispatch.origin);
  const bool is_new_failure = failure && report_failure(dispatch.origin, failure->what());
  if (capture && (has_new_findings || is_new_failure)) capture->save(session.captures);
  return failure;
}

void execute(const Blit& blit, Footprint& footprint) {
  const bool checks = Session::get().checks;
  const Rows* source = std::get_if<Rows>(&blit.source);
  const std::size_t bytes = blit.size.x;
  for_each_row(blit.size, source != nullptr ? *source : Rows(), blit.destination,
               [&](std::size_t from, std::size_t to) {
                 std::byte* destination = blit.destination.first.data() + to;
                 if (source != nullptr) {
                   std::memmove(destination, source->first.data() + from, bytes);
                 } else {
                   std::fill_n(destination, bytes, std::get<std::byte>(blit.source));
                 }
                 if (!checks) return;
                 footprint.add(number_of(destination), bytes, sim::plain_write, 0);
                 std::uint8_t* flags = unwritten_flags(destination);
                 if (source != nullptr) {
                   const Position origin{source->first.resource, source->first.offset + from};
                   footprint.add(number_of(origin.data()), bytes, sim::plain_read, 0);
                   // What nothing wrote may move within private memory, since it matters only if it
                   // is used.
                   const std::uint8_t* copied = unwritten_flags(origin.data());
                   if (flags != nullptr && copied != nullptr)
                     return static_cast<void>(std::memmove(flags, copied, bytes));
                   require_written(blit.origin, origin, bytes);
                 }
                 if (flags != nullptr) std::fill_n(flags, bytes, 0);
               });
}

}  // namespace iron::metal_host
