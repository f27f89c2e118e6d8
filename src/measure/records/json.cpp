// Records, to JSON and back. One list of fields serves both directions.
#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <utility>

#include "measure/records/names.h"
#include "measure/records/records.h"
#include "support/candidates/constants_json.h"
#include "support/errors.h"

namespace iron::events {
namespace {

using Json = nlohmann::ordered_json;

// The library would cast a fraction, or a number out of range.
template <class Type>
bool changes_as(const Json& given) {
  if constexpr (std::is_same_v<Type, std::vector<std::uint64_t>>) {
    return given.is_array() && std::ranges::any_of(given, changes_as<std::uint64_t>);
  } else if constexpr (std::is_integral_v<Type> && !std::is_same_v<Type, bool>) {
    if (given.is_number_unsigned()) return !std::in_range<Type>(given.get<std::uint64_t>());
    if (given.is_number_integer()) return !std::in_range<Type>(given.get<std::int64_t>());
    return given.is_number();
  } else {
    return false;
  }
}

// Reads a record's fields from an object, or writes them to it.
class Fields {
 public:
  Fields(Json& object, bool reading) : object_(&object), reading_(reading) {}

  template <class Type>
  Fields& operator()(const char* name, Type& field) {
    if (!reading_) {
      (*object_)[name] = field;
    } else if (const Json* given = find(name)) {
      if (changes_as<Type>(*given))
        throw usage_error("the field '{}' takes whole numbers in its range, and cannot be {}", name,
                          given->dump());
      try {
        given->get_to(field);
      } catch (const Json::exception&) {
        throw usage_error("the field '{}' cannot be {}", name, given->type_name());
      }
    }
    return *this;
  }

  template <class Type>
  Fields& operator()(const char* name, std::optional<Type>& field) {
    if (reading_ && is_present(name)) field.emplace();
    if (field) return (*this)(name, *field);
    if (!reading_) (*object_)[name] = nullptr;
    return *this;
  }

  Fields& operator()(Subject& subject) {
    return (*this)("name", subject.name)("dtype", subject.dtype)("device", subject.device)(
        "shape", subject.shape);
  }

  Fields& operator()(const char* name, FindingKind& kind) {
    std::string text(to_string(kind));
    (*this)(name, text);
    kind = parse_finding_kind(text);
    return *this;
  }

  Fields& operator()(const char* name, Constants& constants) {
    if (!reading_) (*object_)[name] = constants_to_json(constants);
    if (reading_ && is_present(name)) constants = constants_from_json(name, object_->at(name));
    return *this;
  }

  template <Named Enum>
  Fields& operator()(const char* name, Enum& field) {
    std::string text(name_of(field));
    (*this)(name, text);
    field = parse_name<Enum>(name, text);
    return *this;
  }

  Fields& operator()(Remark& remark, const std::string& prefix = "") {
    const auto field = [&](const char* name, auto& value) {
      (*this)((prefix + name).c_str(), value);
    };
    field("file", remark.file);
    field("line", remark.line);
    field("column", remark.column);
    field("message", remark.message);
    field("source", remark.source);
    return *this;
  }

  Fields& operator()(std::optional<Remark>& remark, const std::string& prefix) {
    if (reading_ && is_present((prefix + "file").c_str())) remark.emplace();
    return remark ? (*this)(*remark, prefix) : *this;
  }

  Fields& operator()(Resources& r) {
    (*this)("kernel", r.kernel)("architecture", r.architecture)("threads", r.threads);
    (*this)("registers", r.registers)("stack_bytes", r.stack_bytes);
    (*this)("spill_store_bytes", r.spill_store_bytes)("spill_load_bytes", r.spill_load_bytes);
    (*this)("shared_bytes", r.shared_bytes)("resident_groups", r.resident_groups);
    return (*this)("occupancy", r.occupancy)("advice", r.advice);
  }

  Fields& operator()(File::Field& r) {
    return (*this)("path", r.path)("offset", r.offset)("dtype", r.dtype)("count", r.count);
  }

  Fields& operator()(File::Parameter& r) {
    (*this)("name", r.name)("type", r.type)("kind", r.kind)("index", r.index)("attribute",
                                                                              r.attribute);
    return (*this)("offset", r.offset)("element_bytes", r.element_bytes)("fields", r.fields)(
        "members", r.members);
  }

  Fields& operator()(File::Signature& r) {
    return (*this)("name", r.name)("file", r.file)("line", r.line)("parameters", r.parameters);
  }

  template <class Part>
    requires std::is_aggregate_v<Part>
  Fields& operator()(const char* name, std::vector<Part>& parts) {
    std::vector<Json> objects(parts.size(), Json::object());
    if (reading_) (*this)(name, objects);
    parts.resize(objects.size());
    for (std::size_t i = 0; i < objects.size(); ++i) Fields(objects[i], reading_)(parts[i]);
    return reading_ ? *this : (*this)(name, objects);
  }

 private:
  // A field that is null counts as absent.
  const Json* find(const char* name) const {
    const auto field = object_->find(name);
    return field == object_->end() || field->is_null() ? nullptr : &*field;
  }

  bool is_present(const char* name) const { return find(name) != nullptr; }

  Json* object_;
  bool reading_;
};

// clang-format off
void list(Fields& f, Start& r) {
  f("runner_version", r.runner_version)("total_tests", r.total_tests)
   ("total_benches", r.total_benches)("longest_name", r.longest_name)("shard", r.shard)
   ("shards", r.shards)("selection", r.selection)("selected_tests", r.selected_tests)
   ("selected_benches", r.selected_benches)("must_compare", r.must_compare);
}
void list(Fields& f, Test& r) {
  f(r.subject)("passed", r.passed)("max_err", r.max_err)("message", r.message);
}
void list(Fields& f, Bench& r) {
  f(r.subject)("iron_gbps", r.iron_gbps)("ref_gbps", r.ref_gbps)("iron_pct", r.iron_pct)
   ("correct", r.correct)("min_us", r.min_us)("mean_us", r.mean_us)("median_us", r.median_us)
   ("gflops", r.gflops)("samples", r.samples)("message", r.message)("resources", r.resources)
   ("remarks", r.remarks);
}
void list(Fields& f, Skipped& r) {
  f(r.subject)("message", r.message)("allows_weak_check", r.allows_weak_check);
}
void list(Fields& f, Finding& r) {
  f(r.subject)("kind", r.finding.kind)(r.finding.remark)("count", r.finding.count)
   (r.finding.other, "other_")("notes", r.finding.notes)("class", r.finding.finer_class)
   ("fingerprint", r.finding.fingerprint);
}
void list(Fields& f, File& r) {
  f("path", r.path)("ok", r.ok)("kernels", r.kernels)("message", r.message)
   ("signatures", r.signatures);
}
void list(Fields& f, Failure& r) {
  f(r.subject)("message", r.message)("compile_error", r.is_compile_error);
}
void list(Fields& f, Warning& r) { f(r.subject)("message", r.message); }
void list(Fields& f, Done& r) {
  f("bench_passed", r.bench_passed)("bench_failed", r.bench_failed)
   ("test_passed", r.test_passed)("test_failed", r.test_failed);
}
void list(Fields& f, Device& r) {
  f("name", r.name)("description", r.description)("available", r.available);
}
void list(Fields& f, Roofline& r) { f("device", r.device)("gbps", r.gbps)("gflops", r.gflops); }
void list(Fields& f, Listed& r) { f(r.subject); }
void list(Fields& f, Kernel& r) {
  f("name", r.name)("dtypes", r.dtypes)("parameters", r.parameters)("file", r.file)("line", r.line);
}
void list(Fields& f, Artifact& r) {
  f("name", r.name)("dtype", r.dtype)("kind", r.kind)("path", r.path);
}
void list(Fields& f, Inspection& r) {
  f("name", r.name)("dtype", r.dtype)("stage", r.stage)("text", r.text)("resources", r.resources)
   ("remarks", r.remarks);
}
void list(Fields& f, Progress& r) {
  f(r.subject)("job", r.job)("phase", r.phase)("selection", r.selection)
   ("limit_seconds", r.limit_seconds);
}
void list(Fields& f, Environment& r) {
  f("device", r.device)("hardware", r.hardware)("driver", r.driver)("os", r.os)
   ("architecture", r.architecture)("cpu", r.cpu)("cores", r.cores)("compiler", r.compiler)
   ("flags", r.flags)("hostname", r.hostname)("timestamp", r.timestamp)("revision", r.revision)
   ("run_id", r.run_id);
}
void list(Fields& f, ProtocolUsed& r) {
  f(r.subject)("identity", r.identity)("seed", r.seed)("settings", r.settings);
}
void list(Fields& f, Observation& r) {
  f(r.subject)("implementation", r.implementation)("phase", r.phase)("dataset", r.dataset)
   ("repetition", r.repetition)("block", r.block)("position", r.position)
   ("iterations", r.iterations)("time_us", r.time_us)("valid", r.valid)("reason", r.reason)
   ("clock_mhz", r.clock_mhz);
}
void list(Fields& f, Comparison& r) {
  f(r.subject)("baseline", r.baseline)("candidate", r.candidate)("speedup", r.speedup)
   ("ci_low", r.ci_low)("ci_high", r.ci_high)("verdict", r.verdict)("confidence", r.confidence)
   ("threshold", r.threshold)("samples", r.samples)("baseline_us", r.baseline_us)
   ("candidate_us", r.candidate_us)("message", r.message);
}
void list(Fields& f, Validation& r) {
  f(r.subject)("implementation", r.implementation)("dataset", r.dataset)("oracle", r.oracle)
   ("against", r.against)("outcome", r.outcome)("flags", r.flags)("passed", r.passed)
   ("message", r.message)("expected", r.expected)("actual", r.actual)("exit_code", r.exit_code)
   ("stdout", r.standard_output)("stderr", r.standard_error);
}
void list(Fields& f, Counterexample& r) {
  f(r.subject)("implementation", r.implementation)("outcome", r.outcome)("message", r.message)
   ("seed", r.seed)("fingerprint", r.fingerprint)("minimal_fingerprint", r.minimal_fingerprint)
   ("minimal_input", r.minimal_input)("shrink_path", r.shrink_path)("expected", r.expected)
   ("actual", r.actual)("command", r.command)("arguments", r.arguments)("directory", r.directory)
   ("timeout_seconds", r.timeout_seconds);
}
void list(Fields& f, Capability& r) {
  f(r.subject)("implementation", r.implementation)("supported", r.supported)("message", r.message);
}
void list(Fields& f, Corpus& r) {
  f(r.subject)("total", r.total)("passed", r.passed)("failed", r.failed)
   ("unsupported", r.unsupported)("expected_differences", r.expected_differences);
}
void list(Fields& f, Crossover& r) {
  f(r.subject)("baseline", r.baseline)("candidate", r.candidate)("trend", r.trend)("low", r.low)
   ("high", r.high)("below", r.below)("above", r.above)("scales", r.scales)("winners", r.winners);
}
void list(Fields& f, Candidate& r) {
  f(r.subject)("kernel", r.kernel)("variant", r.variant)("id", r.id)("config", r.config)
   ("outcome", r.outcome)("cached", r.cached)("message", r.message)("time_us", r.time_us)
   ("speedup", r.speedup)("baseline", r.baseline)("memory_bytes", r.memory_bytes)
   ("identity", r.identity)("tests", r.tests)("timeout_seconds", r.timeout_seconds);
}
void list(Fields& f, Tuned& r) {
  f(r.subject)("kernel", r.kernel)("variant", r.variant)("config", r.config)
   ("default_config", r.default_config)("speedup", r.speedup)("ci_low", r.ci_low)
   ("ci_high", r.ci_high)("verdict", r.verdict)("confidence", r.confidence)("samples", r.samples)
   ("time_us", r.time_us)("default_us", r.default_us)("holdout", r.holdout)("held_out", r.held_out)
   ("tried", r.tried)("points", r.points)("path", r.path)("message", r.message);
}
void list(Fields& f, Choice& r) { f(r.subject)("kernel", r.kernel)("config", r.config); }
// clang-format on

// A number that is not finite becomes null, and a byte that is not UTF-8 becomes U+FFFD.
std::string dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

template <class Type>
std::string write(Type record, Json object) {
  Fields fields(object, false);
  list(fields, record);
  return dump(object);
}

template <class Type>
Type read(Json& object) {
  Type record;
  Fields fields(object, true);
  list(fields, record);
  return record;
}

template <std::size_t Index = 1>
Record read_by_type(std::string_view type, Json& object) {
  if constexpr (Index == std::variant_size_v<Record>) {
    return Unknown{};
  } else {
    using Type = std::variant_alternative_t<Index, Record>;
    return type == Type::type ? read<Type>(object) : read_by_type<Index + 1>(type, object);
  }
}

}  // namespace

std::string to_line(const Record& record) {
  return std::visit(
      []<class Type>(const Type& known) -> std::string {
        if constexpr (std::is_same_v<Type, Unknown>) {
          throw internal_error("an unknown record cannot be written");
        } else {
          return write(known, {{"type", Type::type}});
        }
      },
      record);
}

std::optional<Record> parse_line(std::string_view line) {
  Json object = Json::parse(line, nullptr, false);
  if (!object.is_object() || !object.contains("type") || !object["type"].is_string())
    return std::nullopt;
  return read_by_type(object["type"].get<std::string>(), object);
}

std::string to_document(const std::vector<std::string>& lines) {
  constexpr std::array<std::pair<std::string_view, const char*>, 19> sections{
      {{Device::type, "devices"},
       {Roofline::type, "rooflines"},
       {Test::type, "tests"},
       {Bench::type, "benches"},
       {Environment::type, "environments"},
       {ProtocolUsed::type, "protocols"},
       {Comparison::type, "comparisons"},
       {Validation::type, "validations"},
       {Counterexample::type, "counterexamples"},
       {Capability::type, "capabilities"},
       {Corpus::type, "corpora"},
       {Crossover::type, "crossovers"},
       {Candidate::type, "candidates"},
       {Tuned::type, "tuned"},
       {Choice::type, "choices"},
       {Skipped::type, "skipped"},
       {Finding::type, "findings"},
       {Failure::type, "errors"},
       {Warning::type, "warnings"}}};
  Json document{{"version", 1}, {"start", nullptr}, {"done", nullptr}};
  for (const auto& [type, section] : sections) document[section] = Json::array();
  // Sorting by type would lose which of a device's environments a result came after.
  std::map<Json, std::size_t> later_environments;  // 0 while a device has had only one.
  for (const std::string& line : lines) {
    Json record = Json::parse(line);
    const auto own_type = record.at("type").get<std::string>();
    const Json device = record.value("device", Json());
    if (own_type == Environment::type && !later_environments.try_emplace(device).second)
      later_environments[device] = document["environments"].size();
    record.erase("environment");
    if (const auto later = later_environments.find(device);
        later != later_environments.end() && later->second > 0)
      record["environment"] = later->second;
    if (own_type == Start::type || own_type == Done::type) document[own_type] = record;
    for (const auto& [type, section] : sections) {
      if (type == own_type) document[section].push_back(record);
    }
  }
  return dump(document, 2) + '\n';
}

unsigned major_version(std::string_view version) {
  unsigned major = 0;
  if (std::from_chars(version.begin(), version.end(), major).ec != std::errc()) {
    throw usage_error("the runner's version is '{}', and not MAJOR.MINOR", version);
  }
  return major;
}

}  // namespace iron::events
