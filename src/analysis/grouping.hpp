#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/round_summary.hpp"
#include "base/result.hpp"

namespace wattlap {

/// What makes rounds repeats of one another.
struct GroupBy {
  enum class Key { settings, label, cap, sclk, tag };

  Key key = Key::settings;  ///< Label, cap, clock limit and params together.
  std::string tag;

  static Result<GroupBy> parse(std::string_view text);
};

struct Repeats {
  std::string name;  ///< Unique.
  std::vector<const RoundSummary*> rounds;
  // Each of these only if all the rounds agree.
  std::optional<std::string> label;
  Figure power_cap_w;
  Figure sclk_max_mhz;
  std::map<std::string, std::string> params;
  bool named_after_setting = false;
};

/// In the order of each group's first round. A round that lacks the key stands alone.
std::vector<Repeats> group_repeats(const std::vector<const RoundSummary*>& rounds, const GroupBy& by);

}  // namespace wattlap
