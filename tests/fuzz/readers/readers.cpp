#include "tests/fuzz/readers/readers.h"

#include <iron/measure/protocol.h>

#include <array>
#include <stdexcept>

#include "cli/project/manifest.h"
#include "compiler/ir/text/parse.h"
#include "compiler/ir/text/print.h"
#include "compiler/triton/import.h"
#include "compiler/triton/syntax/parse.h"
#include "harness/tune/store.h"
#include "measure/report/diff.h"
#include "measure/report/document.h"
#include "measure/report/reader.h"
#include "measure/report/render/junit.h"
#include "measure/report/run.h"
#include "runtime/bundle/manifest.h"
#include "runtime/cuda/source_scan.h"
#include "runtime/msl/log_format.h"
#include "runtime/tuning/winners.h"
#include "support/hash.h"
#include "support/npy/npy.h"
#include "support/parse.h"
#include "support/text.h"

namespace iron::fuzz {
namespace {

Path saved_as(const Path& name, std::string_view bytes) {
  static const TemporaryDirectory folder;
  write_file(folder.path() / name, bytes);
  return folder.path() / name;
}

void read_array(std::string_view bytes) {
  const npy::Array array(saved_as("array.npy", bytes));
  const Path copy = saved_as("copy.npy", "");
  npy::write(copy, array.header(), array.bytes());
  if (!std::ranges::equal(npy::Array(copy).bytes(), array.bytes()))
    throw std::logic_error("an array changed when it was saved");
  if (!array.header().type.is_raw()) npy::convert(array.bytes(), array.header().type, f32);
}

void read_run(std::string_view bytes) {
  report::Run run;
  report::Reader reader("run", [&](const auto& record, auto /*line*/) { run.add(record); });
  reader.feed(bytes.substr(0, bytes.size() / 2));
  reader.feed(bytes.substr(bytes.size() / 2));
  reader.finish();
  const report::Document document = report::make_document(run);
  to_html(document);
  to_json(document);
  to_junit(run);
  to_markdown(diff(run, run, {}));
}

void read_project(std::string_view bytes) { cli::read_manifest(saved_as("iron.toml", bytes)); }

void read_winners(std::string_view bytes) {
  const detail::WinnerList list(bytes, "winners");
  for (const detail::StoredWinner& winner : list.all()) {
    const DeviceInfo device{.name = winner.device, .description = winner.hardware};
    list.nearest(winner.key, device, std::vector<std::size_t>(winner.shape.size(), 64), 2);
  }
}

void read_store(std::string_view bytes) {
  runner::CandidateStore(saved_as("store/1.jsonl", bytes).parent_path()).load([](const auto&) {});
}

void read_bundle(std::string_view bytes) {
  bundle::read_manifest(saved_as(bundle::manifest_path, bytes).parent_path());
}

void read_cuda(std::string_view bytes) {
  device::cuda::parameter_names({{{"kernel.cu", std::string(bytes)}}}, "scale");
  // With a slash, the fuzzer would have this read the machine's own files.
  if (bytes.find('/') == std::string_view::npos)
    device::cuda::read_source_tree(saved_as("kernel.cu", bytes), {});
}

void read_ir(std::string_view bytes) {
  const std::string text = ir::print(ir::parse(bytes, "kernel.ir").function);
  try {
    ir::parse(text, "printed.ir");
  } catch (const Error& error) {
    throw std::logic_error(formatted("printed IR does not parse: {}", error.what()));
  }
}

void read_triton(std::string_view bytes) {
  try {
    const triton::Module module = triton::parse(bytes);
    triton::import_kernel(module, {.spans_storage = true});
    triton::import_kernel(module, {.is_interpreted = true});
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::internal) throw std::logic_error(error.what());
    throw;
  }
}

void read_log_format(std::string_view bytes) {
  using Type = device::LogArgument::Type;
  std::array<device::LogArgument, 8> arguments{};
  for (std::size_t i = 0; i < arguments.size(); ++i)
    arguments[i] = {random_at(hash64(bytes), i), static_cast<Type>((bytes.size() + i) % 3)};
  device::format_log(bytes, arguments);
}

void read_policies(std::string_view bytes) {
  measure::Protocol protocol;
  for (const std::string& line : split(bytes, '\n')) {
    const std::vector<std::string> parts = split(line, '=');
    if (parts.size() != 2) continue;
    parse_number(parts[1]);
    protocol_identity(protocol.set(parts[0], parts[1]));
  }
}

}  // namespace

std::span<const Reader> readers() {
  static constexpr auto all = std::to_array<Reader>({
      {"array", read_array},
      {"bundle", read_bundle},
      {"cuda", read_cuda},
      {"ir", read_ir},
      {"log_format", read_log_format},
      {"policies", read_policies},
      {"project", read_project},
      {"run", read_run},
      {"store", read_store},
      {"triton", read_triton},
      {"winners", read_winners},
  });
  return all;
}

}  // namespace iron::fuzz
