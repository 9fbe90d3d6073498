#include "cli/recommend_options.hpp"

#include "base/numbers.hpp"

namespace wattlap::cli {

Option max_latency_option(std::map<std::string, double>& limits_ms, const std::string& help) {
  return repeatable_option("--max-latency", "NAME=MS", help, [&limits_ms](const std::string& text) {
    return parse_assignment(text, "NAME=MS").and_then([&](const auto& limit) {
      return parse_quantity(limit.second, "ms").map([&](double ms) { limits_ms[limit.first] = ms; });
    });
  });
}

std::vector<Option> recommend_options(RecommendOptions& options) {
  return {
      {"--max-slowdown", "FRACTION", "Keep the settings whose time is within this of the highest setting's",
       store(options.max_slowdown, parse_growth)},
      {"--energy-margin", "FRACTION", "Take the lowest setting within this of the least energy",
       store(options.energy_margin, parse_growth)},
      max_latency_option(options.max_latency_ms, "Drop the settings that miss this latency")};
}

}  // namespace wattlap::cli
