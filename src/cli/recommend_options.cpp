#include "cli/recommend_options.hpp"

#include "base/numbers.hpp"

namespace wattlap::cli {

std::vector<Option> recommend_options(RecommendOptions& options) {
  const auto add_latency = [&options](const std::string& text) -> Result<void> {
    const auto limit = parse_assignment(text, "NAME=MS");
    if (!limit) return failure_of(limit);
    return parse_quantity(limit->second, "ms").map([&](double ms) {
      options.max_latency_ms[limit->first] = ms;
    });
  };
  return {
      {"--max-slowdown", "FRACTION", "Keep the settings whose time is within this of the highest setting's",
       store(options.max_slowdown, parse_growth)},
      {"--energy-margin", "FRACTION", "Take the lowest setting within this of the least energy",
       store(options.energy_margin, parse_growth)},
      repeatable_option("--max-latency", "NAME=MS", "Drop the settings that miss this latency", add_latency)};
}

}  // namespace wattlap::cli
