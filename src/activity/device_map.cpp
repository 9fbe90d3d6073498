#include "activity/device_map.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace wattlap {
namespace {

bool is_same_device(const TraceDevice& a, const TraceDevice& b) {
  if (a.uuid || b.uuid) return a.uuid == b.uuid;
  // Numbers and addresses repeat from host to host, and each host writes a folder of its own.
  if (a.origin != b.origin || a.folder != b.folder) return false;
  return a.address && b.address ? a.address == b.address : a.key == b.key;
}

void make_keys_unique(std::deque<TraceDevice>& devices) {
  std::map<std::string, int> uses;
  for (TraceDevice& device : devices) {
    device.key = valid_utf8(device.key);
    ++uses[device.key];
  }
  std::map<std::string, int> longer_uses;
  for (TraceDevice& device : devices) {
    if (uses[device.key] == 1) continue;
    device.key = device.uuid.value_or(valid_utf8(device.origin) + ':' + device.key);
    if (const int use = ++longer_uses[device.key]; use > 1) device.key += fmt::format("#{}", use);
  }
}

std::optional<CardMatch> match_by_identity(const TraceDevice& device, const Report& report) {
  for (const auto& [gpu, card] : report.per_gpu) {
    if (device.uuid && card.uuid && to_lower(*device.uuid) == to_lower(*card.uuid))
      return CardMatch{gpu, "uuid"};
    const auto address = PciAddress::parse(card.bdf.value_or(""));
    if (device.address && address && address->same_slot(*device.address)) return CardMatch{gpu, "address"};
  }
  return std::nullopt;
}

/// For a device that the trace gives only a number.
std::optional<CardMatch> match_by_guess(const TraceDevice& device, bool is_alone, const Report& report) {
  const std::vector<int> serving = report.serving_gpus.value_or(std::vector<int>());
  const bool one_served = is_alone && serving.size() == 1 && report.unread_gpus.empty();
  if (is_alone && report.per_gpu.size() == 1) return CardMatch{report.per_gpu.begin()->first, "only_card"};
  if (!device.place || device.place->second != report.per_gpu.size()) {
    if (one_served && report.per_gpu.contains(serving.front()))
      return CardMatch{serving.front(), "only_card"};
    return std::nullopt;
  }
  const int gpu = std::next(report.per_gpu.begin(), static_cast<std::ptrdiff_t>(device.place->first))->first;
  if (std::count(serving.begin(), serving.end(), gpu) == 0) return std::nullopt;
  return CardMatch{gpu, one_served ? "only_card" : "order"};
}

Result<void> check_choices(const std::deque<TraceDevice>& devices, const Report& report,
                           const DeviceChoices& choices) {
  std::vector<std::string> keys;
  keys.reserve(devices.size());
  for (const TraceDevice& device : devices) keys.push_back(device.key);
  for (const auto& [key, gpu] : choices) {
    if (std::count(keys.begin(), keys.end(), key) == 0)
      return fail("--device: the traces have no device '{}', only: {}", key,
                  shortened(join(keys, ", "), 200));
    if (!report.per_gpu.contains(gpu)) return fail("--device: the report has no card {}", gpu);
  }
  return {};
}

}  // namespace

std::deque<TraceDevice> gather_devices(std::deque<TraceInput>& inputs) {
  std::deque<TraceDevice> devices;
  const auto add = [&](TraceDevice& device) {
    const auto same = std::find_if(devices.begin(), devices.end(),
                                   [&](const TraceDevice& each) { return is_same_device(each, device); });
    if (same == devices.end()) {
      devices.push_back(std::move(device));
      return;
    }
    if (!same->address) same->address = device.address;
    move_records(device.records, same->records);
    move_records(device.profiled, same->profiled);
  };
  for (TraceInput& input : inputs) {
    for (Trace& trace : input.traces) std::for_each(trace.devices.begin(), trace.devices.end(), add);
  }
  make_keys_unique(devices);
  return devices;
}

Result<std::vector<std::optional<CardMatch>>> match_cards(const std::deque<TraceDevice>& devices,
                                                          const Report& report,
                                                          const DeviceChoices& choices) {
  if (const auto sound = check_choices(devices, report, choices); !sound) return failure_of(sound);
  const bool cards_have_identity =
      std::any_of(report.per_gpu.begin(), report.per_gpu.end(),
                  [](const auto& entry) { return entry.second.bdf || entry.second.uuid; });
  std::vector<std::optional<CardMatch>> matches;
  std::map<int, std::set<std::pair<std::string, FileIdentity>>> claims;
  for (const TraceDevice& device : devices) {
    if (choices.contains(device.key)) {
      matches.emplace_back(CardMatch{choices.at(device.key), "option"});
    } else if ((device.uuid || device.address) && cards_have_identity) {
      matches.push_back(match_by_identity(device, report));
    } else {
      matches.push_back(match_by_guess(device, devices.size() == 1, report));
    }
    if (matches.back()) claims[matches.back()->gpu].emplace(device.origin, device.folder);
  }
  // Numbers and addresses repeat from node to node, so one card cannot be that of several origins.
  for (std::size_t index = 0; index < matches.size(); ++index) {
    auto& match = matches[index];
    const bool is_certain =
        match && (match->by == "option" || match->by == "uuid" || devices[index].origin == report.host);
    if (match && !is_certain && claims[match->gpu].size() > 1) match.reset();
  }
  return matches;
}

}  // namespace wattlap
