#include "analysis/geopm_files.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/json_text.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"

namespace wattlap {
namespace {

constexpr const char* kEfficientKey = "GPU_FREQUENCY_EFFICIENT_HIGH_INTENSITY";
constexpr const char* kPhiKey = "GPU_PHI";
constexpr double kHertzInMegahertz = 1e6;
constexpr std::size_t kLargestGeopmFile = 16 * kMebibyte;

Result<void> parse_geopm_object(const Result<std::string>& text, nlohmann::json& document) {
  if (!text) return failure_of(text);
  if (auto parsed = parse_json(*text, document); !parsed) return parsed;
  if (!document.is_object()) return fail("it is not a JSON object");
  return {};
}

std::string json_excerpt(const nlohmann::json& value) {
  return shortened(value.dump(), 40);
}

/// `choices` is a list with ", " between its words.
Result<void> check_property(const nlohmann::json& entry, const char* name, std::string_view choices) {
  const auto found = entry.find(name);
  if (found == entry.end()) return fail("it lacks {}", name);
  if (!found->is_string() || found->get_ref<const std::string&>().empty())
    return fail("{} must be text, and not empty", name);
  const auto words = split(choices, ',');
  const auto is_it = [&](std::string_view word) {
    return trim(word) == found->get_ref<const std::string&>();
  };
  if (choices.empty() || std::any_of(words.begin(), words.end(), is_it)) return {};
  return fail("{} is {}, but must be {}{}", name, json_excerpt(*found), words.size() > 1 ? "one of " : "",
              choices);
}

Result<void> check_properties(const nlohmann::json& entry) {
  if (!entry.is_object()) return fail("it is not an object");
  const std::map<std::string, std::string_view> texts{
      {"description", ""},
      {"units", "hertz"},
      {"domain", "board, package, core, cpu, memory, gpu, gpu_chip"},
      {"aggregation", "sum, average, median, min, max, stddev, select_first, expect_same"}};
  for (const auto& item : entry.items()) {
    if (!texts.contains(item.key()) && item.key() != "values" && item.key() != "common_value")
      return fail("it has the unknown property '{}'", shortened(item.key(), 40));
  }
  for (const auto& [name, choices] : texts) {
    if (auto checked = check_property(entry, name.c_str(), choices); !checked) return checked;
  }
  if (entry.contains("values") == entry.contains("common_value"))
    return fail("it needs exactly one of values and common_value");
  return {};
}

Result<double> hertz_in(const nlohmann::json& entry) {
  if (const auto checked = check_properties(entry); !checked) return failure_of(checked);
  const bool common = entry.contains("common_value");
  const nlohmann::json values = common ? nlohmann::json::array({entry["common_value"]}) : entry["values"];
  const auto is_number = [](const nlohmann::json& value) { return value.is_number(); };
  if (!values.is_array() || values.empty() || !std::all_of(values.begin(), values.end(), is_number))
    return fail("{}", common ? "common_value must be a number" : "values must be a list of numbers");
  const bool on_board = entry["domain"] == "board";
  if (on_board && values.size() != 1) return fail("the domain board takes one value, not {}", values.size());
  // GEOPM would fold the parts' values into one for the board. Only where that changes nothing is it sure.
  if (!on_board && (entry["aggregation"] == "sum" || entry["aggregation"] == "stddev" ||
                    std::adjacent_find(values.begin(), values.end(), std::not_equal_to()) != values.end())) {
    return fail("all cards share one efficient frequency; give one value, with the domain board");
  }
  const auto hertz = values.front().get<double>();
  if (hertz < kHertzInMegahertz) return fail("{} Hz is no GPU's clock; 1200 MHz is written 1.2e9", hertz);
  return hertz;
}

Result<std::optional<double>> phi_in(const nlohmann::json& policy) {
  for (const auto& item : policy.items()) {
    if (item.key() != kPhiKey)
      return fail("'{}' is not a key of this policy, which has only {}", shortened(item.key(), 40), kPhiKey);
  }
  const nlohmann::json phi = policy.value(kPhiKey, nlohmann::json());
  if (phi.is_null() || (phi.is_string() && to_lower(phi.get<std::string>()) == "nan")) return std::nullopt;
  if (!phi.is_number() || phi.get<double>() < 0 || phi.get<double>() > 1)
    return fail(R"({} is {}, but must be a number from 0 to 1, or "NAN")", kPhiKey, json_excerpt(phi));
  return phi.get<double>();
}

/// A missing or empty file has nothing to lose, and a pipe or a device nothing to read.
Result<nlohmann::ordered_json> const_config_to_extend(const std::string& path) {
  const auto text = is_regular_file(path) ? read_text_file(path, kLargestGeopmFile) : std::string();
  if (text && trim(*text).empty()) return nlohmann::ordered_json::object();
  nlohmann::json document;
  if (const auto parsed = parse_geopm_object(text, document); !parsed) return failure_of(parsed);
  for (const auto& item : document.items()) {
    if (!item.value().is_object())
      return fail("it is not a ConstConfig file, since '{}' is not an object", shortened(item.key(), 40));
  }
  return nlohmann::ordered_json::parse(*text);
}

}  // namespace

Result<std::optional<double>> read_efficient_clock_mhz(const std::string& path, const std::string& host) {
  nlohmann::json document;
  if (const auto parsed = parse_geopm_object(read_text_file(path, kLargestGeopmFile), document); !parsed)
    return fail("{}: {}", path, parsed.error().message);
  for (const std::string& key : {fmt::format("{}@{}", kEfficientKey, host), std::string(kEfficientKey)}) {
    if (!document.contains(key)) continue;
    const auto hertz = hertz_in(document[key]);
    if (!hertz) return fail("{}: {}: {}", path, key, hertz.error().message);
    return *hertz / kHertzInMegahertz;
  }
  return std::nullopt;
}

Result<std::optional<double>> read_policy_phi(const std::string& path) {
  nlohmann::json policy;
  auto phi = parse_geopm_object(read_text_file(path), policy).and_then([&] { return phi_in(policy); });
  if (!phi) return fail("{}: {}", path, phi.error().message);
  return phi;
}

Result<ConstConfigUpdate> const_config_with(const std::string& path, double efficient_clock_mhz) {
  auto document = const_config_to_extend(path);
  if (!document) return fail("{} is left as it is: {}", path, document.error().message);
  (*document)[kEfficientKey] = {
      {"domain", "board"},
      {"description", "The efficient GPU core frequency, chosen by wattlap recommend from a clock sweep"},
      {"units", "hertz"},
      {"aggregation", "average"},
      {"values", nlohmann::ordered_json::array({std::round(efficient_clock_mhz * kHertzInMegahertz)})}};
  ConstConfigUpdate update{.text = document->dump(4) + '\n'};
  const std::string prefix = std::string(kEfficientKey) + '@';
  for (const auto& item : document->items()) {
    if (item.key().starts_with(prefix)) update.overriding_hosts.push_back(item.key().substr(prefix.size()));
  }
  return update;
}

}  // namespace wattlap
