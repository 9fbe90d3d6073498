#pragma once

#include <nlohmann/json.hpp>

#include "base/json_text.hpp"
#include "device/controls.hpp"
#include "device/source.hpp"
#include "guardian/request.hpp"

// Settings as JSON, for messages and state files. For source files alone: it brings in the JSON library.
// Reading throws on a document of the wrong shape.

namespace nlohmann {

template <typename T>
struct adl_serializer<std::optional<T>> {  // NOLINT(readability-identifier-naming)
  static void to_json(json& document, const std::optional<T>& value) {
    document = value ? json(*value) : json();
  }
  static void from_json(const json& document, std::optional<T>& value) {
    value = document.is_null() ? std::nullopt : std::optional<T>(document.get<T>());
  }
};

}  // namespace nlohmann

namespace wattlap {

/// With a for_each function: writes the members that are set, and reads those that are there.
struct WriteMembers {
  nlohmann::json& document;
  void operator()(const char* name, const auto& member) const {
    if (member) document[name] = *member;
  }
};

struct ReadMembers {
  const nlohmann::json& document;
  void operator()(const char* name, auto& member) const {
    if (document.get_ref<const nlohmann::json::object_t&>().contains(name)) document.at(name).get_to(member);
  }
};

inline void to_json(nlohmann::json& document, const PciAddress& address) {
  document = address.text();
}

inline void from_json(const nlohmann::json& document, PciAddress& address) {
  address = PciAddress::parse(document.get<std::string>()).value();
}

inline void to_json(nlohmann::json& document, const CardRef& card) {
  document = {{"number", card.number}, {"dies", card.dies}, {"uuid", card.uuid}};
}

inline void from_json(const nlohmann::json& document, CardRef& card) {
  card = {document.at("number").get<int>(), document.at("dies").get<std::vector<PciAddress>>(),
          document.at("uuid").get<std::optional<std::string>>()};
  if (card.dies.empty()) throw std::invalid_argument("a card has no address");
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ClockLimits, least_mhz, most_mhz)

inline void to_json(nlohmann::json& document, const Settings& settings) {
  for_each_setting(WriteMembers{document = nlohmann::json::object()}, settings);
}

inline void from_json(const nlohmann::json& document, Settings& settings) {
  for_each_setting(ReadMembers{document}, settings);
}

inline void to_json(nlohmann::json& document, const Request& request) {
  for_each_wish(WriteMembers{document = nlohmann::json::object()}, request);
}

inline void from_json(const nlohmann::json& document, Request& request) {
  for_each_wish(ReadMembers{document}, request);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceOptions, source, amd_smi, sysfs_root, nvml_library)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Topics, power, clocks, modes, ranges)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Range, least, most, steps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CardState, settings, power_cap_w, sclk_mhz, mclk_mhz, locks_clocks,
                                   hides_locks, ecc_until_reboot)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FoundCard, card, state, target, left_changed)

}  // namespace wattlap
