#include "cli/recommend_options.hpp"

#include "base/numbers.hpp"

namespace wattlap::cli {

namespace {

Result<double> parse_power(const std::string& text) {
  for (const auto& [unit, watts] : {std::pair{"kW", 1e3}, {"kw", 1e3}, {"KW", 1e3}, {"MW", 1e6}}) {
    if (text.ends_with(unit))
      return parse_quantity(text, unit).map([scale = watts](double value) { return value * scale; });
  }
  return parse_number(text) == 0.0 ? 0.0 : parse_quantity(text, "W");
}

Result<Objective> parse_objective(const std::string& text) {
  return one_of({"energy", "throughput"})(text).map(
      [](const std::string& name) { return name == "energy" ? Objective::energy : Objective::throughput; });
}

}  // namespace

Option whole_rounds_option(bool& whole) {
  return switch_option("--whole-rounds", "Take each round as one point, and not each of its named windows",
                       whole);
}

Option max_latency_option(std::map<std::string, double>& limits_ms, const std::string& help) {
  return repeatable_option("--max-latency", "NAME=MS", help, [&limits_ms](const std::string& text) {
    return parse_assignment(text, "NAME=MS").and_then([&](const auto& limit) {
      return parse_quantity(limit.second, "ms").map([&](double ms) { limits_ms[limit.first] = ms; });
    });
  });
}

std::vector<Option> recommend_options(RecommendOptions& options) {
  return {{"--objective",
           "NAME",
           "Seek the least energy, or the most throughput. Default: energy",
           store(options.objective, parse_objective),
           "",
           {"energy", "throughput"}},
          {"--power-budget", "POWER", "Seek the most work from all the nodes that this feeds: 40kW",
           store(options.power_budget_w, parse_power)},
          {"--node-overhead", "POWER", "What a node draws beside its cards. Default: 0",
           store(options.node_overhead_w, parse_power)},
          {"--max-slowdown", "FRACTION", "Keep the settings whose time is within this of the baseline's",
           store(options.max_slowdown, parse_growth)},
          {"--energy-margin", "FRACTION", "Take the lowest setting within this of the least energy",
           store(options.energy_margin, parse_growth)},
          max_latency_option(options.max_latency_ms, "Drop the settings that miss this latency"),
          whole_rounds_option(options.whole_rounds)};
}

}  // namespace wattlap::cli
