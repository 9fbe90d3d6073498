// What `wattlap doctor` finds out.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/backend.hpp"
#include "device/selection.hpp"
#include "device/settings.hpp"

namespace wattlap {

struct CardFindings {
  Card card;
  std::optional<int> runtime_index;  ///< What the masks call it.
  bool in_scope = false;
  CardSample sample;
  std::optional<double> power_cap_w;
  bool throttle_counters_work = false;
  bool energy_counter_works = false;
  std::optional<Range> power_cap_range_w;  ///< These two are empty for what cannot be set.
  std::optional<Range> sclk_range_mhz;
};

struct SourceFindings {
  std::string name;
  const Backend* backend = nullptr;
  std::optional<std::string> failure;  ///< Why it reads no card.
  std::vector<CardFindings> cards;
  std::optional<double> sample_sec;
  std::optional<double> edge_sec;
  bool node_has_limit = false;
};

struct Problem {
  std::string what;
  std::string remedy;
};

/// Two sources that see the same cards, read side by side.
struct CrossCheck {
  std::string first;
  std::string second;
  std::size_t values_compared = 0;
  std::vector<std::string> differences;
  std::vector<std::string> one_sided;  ///< Caps and counters that only one gives, as an older tool may not.
};

struct Examination {
  std::vector<SourceFindings> sources;
  std::optional<std::string> chosen;  ///< The source that `run` would use.
  std::vector<CrossCheck> cross_checks;
  std::vector<Problem> problems;
  std::optional<std::string> why_no_rapl;
  std::optional<std::string> why_no_cpu_counters;

  bool sources_disagree() const;
  /// Some source gives power or a working counter for a card in scope, or for any card if none is in scope.
  bool reads_a_card() const;
};

/// Tries every source, or the one that the options name. Fails only for a card that does not exist.
Result<Examination> examine(const SourceOptions& options, const std::optional<CardList>& gpus);

}  // namespace wattlap
