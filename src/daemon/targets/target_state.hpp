#pragma once

#include <nlohmann/json_fwd.hpp>

#include "guardian/request.hpp"

// What targets.json holds. Cards go by PCI address.
namespace wattlap {

struct CardTarget {
  CardRef card;
  Request request;
  Settings
      settings;  ///< Those that grant it. Under a budget, its cap is only the most that the card may get.
  Settings original;  ///< What was there before any target, for each setting that one has touched.
  std::map<std::string, double> policy_caps_w;  ///< By the policy that holds the cap down to it.

  /// `cap_w`, or what its own cap or a policy allows if that is less.
  double at_most(double cap_w) const {
    for (const auto& entry : policy_caps_w) cap_w = std::min(cap_w, entry.second);
    return std::min(cap_w, settings.power_cap_w.value_or(cap_w));
  }
};

struct Budget {
  double watts = 0;
  std::vector<std::string> cards;
};

struct TargetState {
  std::map<std::string, CardTarget> cards;
  std::vector<Budget> budgets;

  /// Null if the card shares in none.
  const Budget* budget_of(const std::string& key) const;
};

void to_json(nlohmann::json& document, const TargetState& state);
void from_json(const nlohmann::json& document, TargetState& state);

}  // namespace wattlap
