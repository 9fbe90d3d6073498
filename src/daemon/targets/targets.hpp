#pragma once

#include <memory>

#include "daemon/targets/budget.hpp"
#include "daemon/targets/enforcer.hpp"

namespace wattlap {

enum class TargetStatus { none, pending, held, borrowed, failed };

/// One card, for `target get` and the metrics.
struct TargetRow {
  int gpu = 0;
  std::string address;
  Settings target;  ///< With the cap that its budget gives it now.
  std::optional<double> budget_w;
  Settings original;
  Settings current;
  std::optional<bool> ecc_until_reboot;
  TargetStatus state = TargetStatus::none;
  std::optional<std::string> reason;
  std::int64_t times_mended = 0;
};

/// Sets and clears the settings that the daemon keeps on cards.
/// For one thread, which may block in the driver.
class Targets {
 public:
  static Result<Targets> load(TargetSetup setup);

  /// Adds to the cards' targets. On a failure no card and no target has changed.
  Result<void> set(const std::vector<CardRef>& cards, const Request& request, std::optional<double> budget_w,
                   bool assume_unlocked);

  /// Puts back what was there before. All or none, unless `forget`: then a card that cannot be put back
  /// loses its target anyway. Without `cards` it means every target, on a card that we watch or not.
  Result<void> clear(const std::optional<std::vector<CardRef>>& cards, bool forget);

  /// Makes these, by policy, the caps that the card is held down to. A cap is never raised by one.
  Result<void> hold_down(const CardRef& card, const std::map<std::string, double>& caps_w);

  /// Mends any drift, and shares the budgets out again. `loads` goes by card number.
  void enforce(const std::map<int, CardLoad>& loads);

  /// Reads every setting of every card, and not just those with a target.
  void look();

  bool is_empty() const { return cards_.state().cards.empty(); }
  std::vector<TargetRow> rows() const;

 private:
  explicit Targets(TargetEnforcer enforcer) : cards_(std::move(enforcer)) {}

  Result<TargetState> with_request(const std::vector<FoundCard>& found, Request request,
                                   std::optional<double> budget_w) const;
  Result<void> allot_first(const TargetState& state, const std::vector<FoundCard>& found);
  Result<void> write_all_or_none(Guardian& guardian, const std::vector<FoundCard>& found);
  Result<void> put_back(const std::vector<std::string>& keys);
  Result<void> put_back_or_forget(const std::vector<std::string>& keys);

  TargetEnforcer cards_;
};

}  // namespace wattlap
