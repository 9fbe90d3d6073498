// Whether rounds are alike enough for a difference between them to mean what it seems to.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/grouping.hpp"
#include "report/report.hpp"

namespace wattlap {

/// A way in which rounds can differ.
struct Aspect {
  const char* name;  ///< As `check --allow-different` takes it.
  const char* what;
  std::optional<Warn> warning;  ///< None for a setting, since rounds are compared to see its effect.
  std::optional<std::string> (*of)(const RoundSummary&);
};

const std::vector<Aspect>& aspects();

/// A sentence for each aspect in which they differ, by its name.
std::map<std::string, std::string> differences_between(const std::vector<const Repeats*>& groups);

/// Warns where rounds differ in card model, card count, source or amount of work.
void warn_of_unlike_rounds(const std::vector<const Repeats*>& groups, std::vector<Warning>& warnings);

/// "different caps (700 W and 1400 W)", if rounds that are taken as repeats did.
std::optional<std::string> mixed_settings(const std::vector<const RoundSummary*>& rounds);

Warning left_out_warning(const RoundSummary& round);

}  // namespace wattlap
