// Requests that differ only in their paths and function constants share a folder of entries. Each
// of those is some code, and beside it a label that says what it was compiled from.
#include "runtime/store/bundled_metal.h"

#include <algorithm>

#include "abi/cbor.h"
#include "runtime/msl/compile.h"
#include "runtime/store/allowances.h"
#include "support/errors.h"
#include "support/hash.h"

namespace iron::device {
namespace {

namespace fs = std::filesystem;

using abi::MetalRequest;

constexpr std::string_view label_extension = ".label";

struct Label {
  std::string path;
  std::vector<std::string> include_paths;
  std::string contents;   // The file's digest.
  std::string constants;  // As `specialization_of` gives them.
  std::string reply;
  std::string entry = {};  // Of the code. It is not stored.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Label, path, include_paths, contents, constants, reply)

std::string family_of(MetalRequest request) {
  request.path = request.linker = request.libdevice = request.output = "";
  request.include_paths.clear();
  for (auto* files : {&request.preincludes, &request.links})
    for (std::string& file : *files) file = Path(file).filename();
  request.constants.clear();
  return entry_for({abi::to_cbor(request)}) + '/';
}

std::string contents_of(const MetalRequest& request) {
  std::error_code absent;
  return request.text || !fs::is_regular_file(request.path, absent)
             ? ""
             : digest({read_file(request.path)});
}

std::vector<Path> parts_from_the_end(const Path& path) {
  const Path normal = path.lexically_normal().relative_path();
  std::vector<Path> parts(normal.begin(), normal.end());
  std::erase_if(parts, [](const Path& part) { return part.empty() || part == ".."; });
  std::ranges::reverse(parts);
  return parts;
}

// Returns how many parts two paths share at their ends, and whether that is all of either or both.
std::pair<std::ptrdiff_t, int> likeness(const Path& a, const Path& b) {
  const std::vector<Path> left = parts_from_the_end(a);
  const std::vector<Path> right = parts_from_the_end(b);
  const auto [in_left, in_right] = std::ranges::mismatch(left, right);
  return {in_left - left.begin(), int{in_left == left.end()} + int{in_right == right.end()}};
}

auto rank_of(const Label& label, const MetalRequest& request) {
  std::vector<std::pair<std::ptrdiff_t, int>> rank{likeness(label.path, request.path)};
  rank.emplace_back(label.include_paths.size() == request.include_paths.size(), 0);
  for (std::size_t i = 0; i < std::min(label.include_paths.size(), request.include_paths.size());
       ++i)
    rank.push_back(likeness(label.include_paths[i], request.include_paths[i]));
  return rank;
}

std::string described(const MetalRequest& request) {
  if (request.text) return "the kernel " + request.kernel;
  std::string text = formatted("the kernel {} of {}", request.kernel, request.path);
  for (const std::string& define : request.defines) text += " -D" + define;
  if (!request.standard.empty()) text += " -std=" + request.standard;
  return request.fast_math ? text + (*request.fast_math ? " with fast maths" : " with safe maths")
                           : text;
}

std::vector<Label> labels_for(const BundleEntries& entries, const MetalRequest& request) {
  std::vector<Label> labels;
  for (const std::string& entry : entries.starting_with(family_of(request))) {
    if (!entry.ends_with(label_extension)) continue;
    labels.push_back(abi::decode<Label>(entries.read(entry, entry).bytes, entry));
    labels.back().entry = entry.substr(0, entry.size() - label_extension.size());
  }
  return labels;
}

}  // namespace

void add_to_draft(const Path& draft, const MetalRequest& request, const CompiledMetal& compiled) {
  abi::MetalReply reply;
  reply.kernel = compiled.kernel;
  reply.constants = compiled.constants;
  const Label label{request.path, request.include_paths, contents_of(request),
                    specialization_of(request, compiled.constants), abi::to_cbor(reply)};
  const std::string entry =
      family_of(request) +
      digest({label.path, join(label.include_paths, "\n"), label.contents, label.constants});
  update_file(draft / entry, compiled.code);
  update_file(draft / (entry + std::string(label_extension)), abi::encode(label));
  if (request.task == abi::MetalTask::checked_host)
    add_allowances_to_draft(draft, request, compiled.inputs);
}

CompiledMetal find_bundled(const BundleEntries& entries, const MetalRequest& request) {
  const std::string what = described(request);
  std::vector<Label> labels = labels_for(entries, request);
  const auto keep = [&](std::string_view difference, const auto& suits) {
    std::erase_if(labels, std::not_fn(suits));
    if (labels.empty()) throw not_bundled(formatted("{}{}", what, difference));
  };
  const auto has_path = [&](const Label& one) {
    return likeness(one.path, request.path).second > 0;
  };
  if (const std::string contents = contents_of(request); contents.empty()) {
    keep("", has_path);
  } else {
    keep(std::ranges::any_of(labels, has_path) ? " as that file is now" : "",
         [&](const Label& one) { return one.contents == contents; });
  }
  // The same text may include other headers in another folder, so the nearest path is chosen first.
  const auto rank = [&](const Label& one) { return rank_of(one, request); };
  const auto highest = rank(*std::ranges::max_element(labels, {}, rank));
  keep("", [&](const Label& one) { return rank(one) == highest; });
  keep(" with these function constants", [&](const Label& one) {
    return one.constants == specialization_of(request, abi::parse_metal_reply(one.reply).constants);
  });

  const Label& best = labels.front();
  Code code = entries.read(best.entry, what);
  for (const Label& other : labels) {
    if (entries.read(other.entry, what).bytes == code.bytes) continue;
    throw usage_error(
        "this bundle has {} twice, from {} and from {}: give the file, or more of its path", what,
        best.path, other.path == best.path ? "another version of it" : other.path);
  }
  abi::MetalReply reply = abi::parse_metal_reply(best.reply);
  if (!reply.kernel) throw internal_error("a bundle does not describe {}", what);
  return {std::move(*reply.kernel), std::move(reply.constants), std::move(code.bytes), code.file};
}

}  // namespace iron::device
