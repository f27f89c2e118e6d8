#include "requests/encoding.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "measure/records/names.h"
#include "support/errors.h"

namespace iron::requests {
namespace {

using Json = nlohmann::json;

constexpr std::string_view filter_flag = "--filter";
constexpr std::string_view file_flag = "--file";

std::string dump(const Json& json, Json::error_handler_t if_not_utf8) {
  return json.dump(-1, ' ', false, if_not_utf8);
}

// Reads a request's fields, or writes them, so that one list of fields serves both directions.
class Fields {
 public:
  Fields(Json& object, std::vector<std::string>& arguments, bool reading)
      : object_(&object), arguments_(&arguments), reading_(reading) {}

  template <class Type>
  Fields& operator()(const char* name, Type& field) {
    if (!reading_) {
      (*object_)[name] = field;
    } else if (object_->contains(name)) {
      object_->at(name).get_to(field);
    }
    return *this;
  }

  template <class Type>
  Fields& operator()(const char* name, std::optional<Type>& field) {
    if (reading_ && object_->contains(name)) field.emplace();
    return field ? (*this)(name, *field) : *this;
  }

  template <events::Named Enum>
  Fields& operator()(const char* name, Enum& field) {
    std::string text(events::name_of(field));
    (*this)(name, text);
    field = events::parse_name<Enum>(name, text);
    return *this;
  }

  // JSON's strings are Unicode, so a path that is not goes as an array of its bytes.
  Fields& operator()(const char* name, Path& field) {
    std::string text = field;
    const bool is_bytes = reading_ ? object_->contains(name) && object_->at(name).is_array()
                                   : dump(text, Json::error_handler_t::replace) !=
                                         dump(text, Json::error_handler_t::ignore);
    if (is_bytes) {
      std::vector<unsigned char> bytes(text.begin(), text.end());
      (*this)(name, bytes);
      text.assign(bytes.begin(), bytes.end());
    } else {
      (*this)(name, text);
    }
    field = text;
    return *this;
  }

  // A part's fields are among its owner's.
  template <class Part>
  Fields& operator()(Part& part) {
    list(*this, part);
    return *this;
  }

  // Those of a part that may be absent have an object of their own.
  template <class Part>
  Fields& nested(const char* name, std::optional<Part>& part) {
    if (reading_ && object_->contains(name)) part.emplace();
    if (part) Fields((*object_)[name], *arguments_, reading_)(*part);
    return *this;
  }

  Fields& argument(std::string_view flag, std::vector<std::string>& values) {
    if (!reading_) {
      for (const std::string& value : values)
        arguments_->insert(arguments_->end(), {std::string(flag), value});
      return *this;
    }
    for (std::size_t i = 1; i < arguments_->size(); i += 2) {
      if ((*arguments_)[i] == flag) values.push_back((*arguments_)[i + 1]);
    }
    return *this;
  }

  Fields& argument(std::string_view flag, std::string& value) {
    std::vector<std::string> values(value.empty() ? 0 : 1, value);
    argument(flag, values);
    if (!values.empty()) value = values.back();
    return *this;
  }

 private:
  Json* object_;
  std::vector<std::string>* arguments_;
  bool reading_;
};

// clang-format off
void list(Fields& f, Selection& r) {
  f.argument(filter_flag, r.filter)("exact", r.exact)("dtypes", r.dtypes);
}
void list(Fields& f, MetalOptions& r) {
  f("include", r.include)("defines", r.defines)("fast_math", r.fast_math)("std", r.standard)
   ("preincludes", r.preincludes)("links", r.links);
}
void list(Fields& f, ProjectSettings& r) {
  f("default_tol", r.default_tol)(r.metal)("tuning_file", r.tuning_file);
}
void list(Fields& f, JobOptions& r) {
  f(r.selection)(r.project)("devices", r.devices)("timeout_seconds", r.timeout_seconds)
   ("seed", r.seed)("allowed", r.allowed)("shard", r.shard.index)("shards", r.shard.count)
   ("list", r.list)("baseline", r.baseline)("bundle", r.bundle);
}
void list(Fields& f, TimingOptions& r) {
  f("warmup_iters", r.warmup_iters)("bench_iters", r.bench_iters)("policies", r.policies)
   ("overrides", r.overrides);
}
void list(Fields& f, OtherCheckout& r) {
  f("root", r.root)("library", r.library)("has_own_libraries", r.has_own_libraries)(r.project)
   ("accepted", r.accepted);
}
void list(Fields& f, CodeOptions& r) {
  f("emit", r.emit)("constants", r.constants)("group_size", r.group_size)
   ("partial_groups", r.partial_groups)("arch", r.arch);
}
void list(Fields& f, MetalKernel& r) {
  f.argument(file_flag, r.file)("kernel", r.name)("constants", r.constants)(r.options);
}
void list(Fields& f, Test& r) { f(r.jobs)("cases", r.cases)("case", r.only_case); }
void list(Fields& f, Bench& r) {
  f(r.jobs)(r.timing)("axes", r.axes)("case", r.only_rival)("roofline", r.roofline)
   .nested("against", r.against);
}
void list(Fields& f, Tune& r) {
  f(r.jobs)(r.timing)("axes", r.axes)("tuning_store", r.store)("budget_seconds", r.budget_seconds)
   ("candidates", r.candidates)("finalists", r.finalists)("search", r.search)("holdout", r.holdout);
}
void list(Fields& f, Build& r) {
  f(r.selection)(r.project)(r.code)("prefix", r.prefix)("output", r.output);
}
void list(Fields& f, Inspect& r) {
  f("kernel", r.kernel)("dtypes", r.dtypes)(r.project)(r.code)("ir", r.ir)("pass", r.pass);
}
void list(Fields& f, Check& r) { f.argument(file_flag, r.files)(r.metal); }
void list(Fields& f, Run& r) {
  f(r.kernel)("groups", r.groups)("threads", r.threads)("group_size", r.group_size)
   ("buffers", r.buffers)("textures", r.textures)("samplers", r.samplers)
   ("threadgroup_memory", r.threadgroup_memory)("saves", r.saves)("expects", r.expects)
   ("tolerance", r.tolerance)("allows_weak_check", r.allows_weak_check)("devices", r.devices)
   ("timeout_seconds", r.timeout_seconds)("seed", r.seed)("allowed", r.allowed)("bundle", r.bundle)
   ("baseline", r.baseline);
}
void list(Fields& f, ListDevices& r) { f("bundle", r.bundle); }
void list(Fields& f, BundleProject& r) {
  f(r.jobs)("cases", r.cases)("arch", r.arch)("draft", r.draft);
}
void list(Fields& f, BundleKernel& r) {
  f(r.kernel)("devices", r.devices)("arch", r.arch)("draft", r.draft);
}
void list(Fields& f, Assignment& r) {
  f("device", r.device)("first", r.first)("finished", r.finished)
   ("is_first_worker", r.is_first_worker);
}
void list(Fields& f, TuningAssignment& r) {
  f("device", r.device)("first_problem", r.first_problem)("spent_ms", r.spent_ms)
   ("one_at_a_time", r.one_at_a_time)("skipped_benches", r.skipped_benches)
   ("skipped_tests", r.skipped_tests);
}
void list(Fields& f, TestWorker& r) { f(r.command)(r.assignment); }
void list(Fields& f, BenchWorker& r) { f(r.command)(r.assignment); }
void list(Fields& f, TuneWorker& r) { f(r.command)(r.assignment); }
void list(Fields& f, BundleWorker& r) { f(r.command)(r.assignment)("has_tests", r.has_tests); }
void list(Fields& f, WinnerWorker& r) {
  f(r.project)("kernels", r.kernels)("constants", r.constants)("device", r.device)
   ("capability", r.capability)("shared_bytes", r.shared_bytes)
   ("fatal_checkpoints", r.fatal_checkpoints)("answer", r.answer);
}
// clang-format on

Error not_a_request() {
  return usage_error(
      "usage: __iron_runner test|bench|tune|build|inspect|device|check|run [--filter TEXT] "
      "[--file PATH]...");
}

template <std::size_t Index = 0>
Request request_for(std::string_view role) {
  if constexpr (Index == std::variant_size_v<Request>) {
    throw not_a_request();
  } else {
    using Type = std::variant_alternative_t<Index, Request>;
    return role == Type::role ? Type() : request_for<Index + 1>(role);
  }
}

}  // namespace

Encoded encode(Request request) {
  Encoded encoded{{std::string(role_of(request))}, ""};
  Json object = Json::object();
  std::visit(Fields(object, encoded.arguments, false), request);
  encoded.json = dump(object, Json::error_handler_t::replace);
  return encoded;
}

Request decode(const Encoded& encoded) {
  std::vector<std::string> arguments = encoded.arguments;
  if (arguments.size() % 2 != 1) throw not_a_request();
  for (std::size_t i = 1; i < arguments.size(); i += 2) {
    if (arguments[i] != filter_flag && arguments[i] != file_flag) throw not_a_request();
  }
  Request request = request_for(arguments.front());
  Json object = encoded.json.empty() ? Json::object() : Json::parse(encoded.json, nullptr, false);
  if (!object.is_object()) throw usage_error("{} is not a JSON object", request_variable);
  try {
    std::visit(Fields(object, arguments, true), request);
  } catch (const Json::exception& error) {
    throw usage_error("{} has a field of the wrong type: {}", request_variable, error.what());
  }
  return request;
}

Command with_request(Command runner, Request request) {
  const Encoded encoded = encode(std::move(request));
  runner.arguments.insert(runner.arguments.end(), encoded.arguments.begin(),
                          encoded.arguments.end());
  runner.environment.push_back(formatted("{}={}", request_variable, encoded.json));
  runner.own_group = true;
  return runner;
}

}  // namespace iron::requests
