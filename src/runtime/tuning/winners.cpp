#include "runtime/tuning/winners.h"

#include <algorithm>
#include <cmath>

#include "runtime/backend.h"
#include "runtime/store/open_store.h"
#include "runtime/tuning/fingerprint.h"
#include "support/candidates/constants_json.h"
#include "support/errors.h"
#include "support/user_files.h"

namespace iron {
namespace detail {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::uint64_t format_version = 1;
constexpr std::size_t max_file_mib = 16;
constexpr int max_depth = 8;

Dim3 group_from(const Json& group) {
  if (!group.is_array() || group.size() != 3 ||
      !std::ranges::all_of(group, &Json::is_number_unsigned))
    throw usage_error("its 'group_size' cannot be {}", group.dump());
  const auto [x, y, z] = group.get<std::array<std::uint64_t, 3>>();
  return Grid::groups(1, {x, y, z}).group_size();
}

KernelLaunch follower_from(const std::string& kernel, const Json& object) {
  if (!object.contains("constants"))
    throw usage_error("'{}' in its 'followers' has no 'constants'", kernel);
  KernelLaunch follower{kernel, constants_from_json("constants", object["constants"])};
  if (object.contains("group_size")) follower.group = group_from(object["group_size"]);
  return follower;
}

SetupEffects effects_from(const Json& group, const Json& derived, const Constants& others) {
  SetupEffects effects{group_from(group), {}};
  for (const Json& name : derived) {
    if (!name.is_string() || others.find(name.get<std::string>()) == nullptr)
      throw usage_error("its 'derived' has {}, which is not among its 'others'", name.dump());
    effects.derived.push_back(name);
  }
  return effects;
}

StoredWinner winner_from(const Json& object) {
  if (!object.is_object()) throw usage_error("it is {}, and not an object", object.type_name());
  const auto field = [&](const char* name, bool (Json::*is_right)() const noexcept) -> const Json& {
    if (!object.contains(name)) throw usage_error("it has no '{}'", name);
    if (!(object[name].*is_right)())
      throw usage_error("its '{}' cannot be {}", name, object[name].type_name());
    return object[name];
  };
  const auto text = [&](const char* name) {
    return field(name, &Json::is_string).get<std::string>();
  };
  StoredWinner winner{
      {text("kernel"), text("dtype"), object.contains("variant") ? text("variant") : ""},
      text("device"),
      text("hardware")};
  for (const Json& size : field("shape", &Json::is_array)) {
    if (!size.is_number_unsigned()) throw usage_error("its shape cannot hold {}", size.dump());
    winner.shape.push_back(size.get<std::size_t>());
  }
  winner.config = constants_from_json("config", field("config", &Json::is_object));
  winner.is_default = object.contains("default") && field("default", &Json::is_boolean).get<bool>();
  if (object.contains("speedup")) winner.speedup = field("speedup", &Json::is_number).get<double>();
  if (object.contains("others")) winner.others = constants_from_json("others", object["others"]);
  winner.fingerprint = text("fingerprint");
  if (object.contains("bench")) winner.bench = text("bench");
  if (object.contains("group_size")) {
    winner.effects = effects_from(field("group_size", &Json::is_array),
                                  field("derived", &Json::is_array), winner.others);
    if (object.contains("followers")) {
      for (const auto& [kernel, launch] : field("followers", &Json::is_object).items())
        winner.effects->followers.push_back(follower_from(kernel, launch));
    }
  }
  return winner;
}

Json to_json(const StoredWinner& winner) {
  Json object{{"kernel", winner.key.kernel}};
  if (!winner.key.variant.empty()) object["variant"] = winner.key.variant;
  object.update({{"bench", winner.bench},
                 {"device", winner.device},
                 {"hardware", winner.hardware},
                 {"dtype", winner.key.dtype},
                 {"shape", winner.shape},
                 {"config", constants_to_json(winner.config)}});
  if (winner.is_default) object["default"] = true;
  if (!winner.is_default) object["speedup"] = std::round(winner.speedup * 1000) / 1000;
  if (!winner.others.entries().empty()) object["others"] = constants_to_json(winner.others);
  if (const auto& effects = winner.effects) {
    object["derived"] = effects->derived;
    object["group_size"] = {effects->group.x, effects->group.y, effects->group.z};
    for (const auto& [kernel, constants, group] : effects->followers) {
      Json& follower = object["followers"][kernel];
      follower["constants"] = constants_to_json(constants);
      if (group) follower["group_size"] = {group->x, group->y, group->z};
    }
  }
  object["fingerprint"] = winner.fingerprint;
  return object;
}

// Each field has a line, so that a change reads well in a diff.
std::string text_of(const std::vector<StoredWinner>& winners) {
  std::vector<std::string> objects;
  for (const StoredWinner& winner : winners) {
    const Json object = to_json(winner);
    std::vector<std::string> fields;
    for (const auto& [name, value] : object.items())
      fields.push_back(formatted("      \"{}\": {}", name,
                                 value.dump(-1, ' ', false, Json::error_handler_t::replace)));
    objects.push_back(formatted("    {{\n{}\n    }}", join(fields, ",\n")));
  }
  return formatted("{{\n  \"version\": {},\n  \"winners\": [\n{}\n  ]\n}}\n", format_version,
                   join(objects, ",\n"));
}

Json parse_document(std::string_view text) {
  if (text.size() > max_file_mib << 20) throw usage_error("it has more than {} MiB", max_file_mib);
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    if (depth > max_depth) throw usage_error("it is nested more than {} deep", max_depth);
    return true;
  };
  try {
    return Json::parse(text, limit_depth);
  } catch (const Json::exception& error) {
    if (text.find("<<<<<<<") != std::string_view::npos)
      throw usage_error("it holds a merge conflict");
    const std::string_view what = error.what();
    throw usage_error("{}", what.substr(what.find("] ") + 2));
  }
}

double log_of(std::size_t size) {
  return std::log(static_cast<double>(std::max<std::size_t>(size, 1)));
}

}  // namespace

std::pair<double, double> distance(const std::vector<std::size_t>& a,
                                   const std::vector<std::size_t>& b) {
  double volume = 0;
  for (const std::size_t size : a) volume += log_of(size);
  for (const std::size_t size : b) volume -= log_of(size);
  double side = a.size() == b.size() ? 0 : std::numeric_limits<double>::infinity();
  for (std::size_t k = 0; k < std::min(a.size(), b.size()); ++k)
    side = std::max(side, std::abs(log_of(a[k]) - log_of(b[k])));
  return {std::round(std::abs(volume) * 1e9), side};
}

std::string hardware_of(const DeviceInfo& device) {
  return device.description.substr(0, device.description.find(", driver for "));
}

WinnerList::WinnerList(std::string_view text, std::string name) : name_(std::move(name)) {
  std::string place;
  try {
    const Json document = parse_document(text);
    if (!document.is_object() || !document.contains("version") ||
        !document["version"].is_number_unsigned())
      throw usage_error("it has no 'version'");
    if (const auto version = document["version"].get<std::uint64_t>(); version != format_version)
      throw usage_error("it has version {}, and this Iron reads version {}", version,
                        format_version);
    if (!document.contains("winners") || !document["winners"].is_array())
      throw usage_error("it has no list of 'winners'");
    for (const Json& object : document["winners"]) {
      place = formatted("winner {}: ", winners_.size() + 1);
      winners_.push_back(winner_from(object));
    }
  } catch (const Error& error) {
    throw usage_error("cannot read the tuning file {}: {}{}", name_, place, error.what());
  }
}

const StoredWinner* WinnerList::nearest(const TuningKey& key, const DeviceInfo& device,
                                        const std::vector<std::size_t>& shape,
                                        std::optional<double> reach) const {
  const std::string hardware = hardware_of(device);
  const StoredWinner* best = nullptr;
  for (const StoredWinner& winner : winners_) {
    if (winner.key.kernel != key.kernel || winner.key.variant != key.variant ||
        (winner.key.dtype != key.dtype && !key.dtype.empty()) || winner.hardware != hardware)
      continue;
    const auto apart = distance(winner.shape, shape);
    if (reach && apart.second > std::log(*reach) + 1e-9) continue;
    if (best == nullptr || apart < distance(best->shape, shape)) best = &winner;
  }
  return best;
}

std::string WinnerList::mismatch(const TuningKey& key, const DeviceInfo& device) const {
  const StoredWinner* other = nullptr;
  for (const StoredWinner& winner : winners_) {
    if (winner.key != key) continue;
    if (winner.hardware == hardware_of(device)) return "";
    if (!winner.is_default && (other == nullptr || device.name.starts_with(winner.device)))
      other = &winner;
  }
  if (other == nullptr) return "";
  return formatted(
      "the winner for {} {} in {} is for other hardware ({}), so {} gets the defaults. Run `iron "
      "tune`.",
      key.kernel, key.dtype, Path(name_).filename().string(), other->hardware, device.name);
}

std::string WinnerList::stale(const StoredWinner& winner, std::string_view reason) const {
  return formatted("the winner for {} {} in {} is stale: {}. Run `iron tune`.", winner.key.kernel,
                   winner.key.dtype, Path(name_).filename().string(), reason);
}

std::string WinnerList::staleness(const StoredWinner& winner, const Kernel& kernel) const {
  // A bundle's build said so, and had the sources.
  if (device::open_code_store()->is_precompiled()) return "";
  const std::scoped_lock lock(mutex_);
  const auto [known, is_new] = is_current_.try_emplace(&winner, false);
  try {
    if (is_new) {
      StoredWinner now = winner;
      take_fingerprint(now, kernel);
      known->second = now.fingerprint == winner.fingerprint;
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it could be traced when it was tuned.
  }
  return known->second ? "" : stale(winner, "the kernel has changed");
}

void take_fingerprint(StoredWinner& winner, const Kernel& kernel) {
  Constants constants = winner.others;
  for (const auto& [name, value] : winner.config.entries()) constants.set(name, value);
  winner.fingerprint = device::fingerprint_of(kernel, constants);
}

Winners load_if_present(const Path& path) {
  std::error_code unknown;
  return path.empty() || !std::filesystem::exists(path, unknown) ? Winners() : Winners::load(path);
}

bool replace_winners(const Path& path, const Path& lock, const std::vector<StoredWinner>& winners,
                     const std::function<bool(const StoredWinner&)>& is_replaced) {
  const Descriptor held = lock_file(lock, [] {});
  std::vector<StoredWinner> all = detail::Access::data(load_if_present(path)).all();
  bool disagrees = false;
  std::erase_if(all, [&](const StoredWinner& old) {
    if (old.key != winners.at(0).key || old.hardware != winners.at(0).hardware) return false;
    if (std::ranges::count(winners, old.shape, &StoredWinner::shape) > 0 || is_replaced(old))
      return true;
    disagrees = disagrees || std::ranges::none_of(winners, [&](const StoredWinner& one) {
                  return tune::candidate_id(one.config) == tune::candidate_id(old.config) ||
                         (one.is_default && old.is_default);
                });
    return false;
  });
  all.insert(all.end(), winners.begin(), winners.end());
  const auto order = [](const StoredWinner& one) {
    return std::tie(one.key.kernel, one.key.variant, one.device, one.hardware, one.key.dtype,
                    one.shape);
  };
  std::ranges::stable_sort(all, {}, order);
  all.erase(std::ranges::unique(all, {}, order).begin(), all.end());
  const std::string text = text_of(all);
  if (!std::filesystem::exists(path) || read_file(path) != text) save_file(path, text);
  return disagrees;
}

}  // namespace detail

Winners::Winners() : list_(std::make_shared<detail::WinnerList>()) {}

Winners Winners::load(const std::string& path) {
  return parse(read_text(path, detail::max_file_mib), path);
}

Winners Winners::parse(std::string_view text, const std::string& name_in_errors) {
  Winners winners;
  winners.list_ = std::make_shared<detail::WinnerList>(text, name_in_errors);
  return winners;
}

}  // namespace iron
