#pragma once

#include "control/governor_rule.hpp"
#include "control/guardian_supervisor.hpp"

namespace wattlap {

struct GovernorOptions {
  std::optional<double> phi;
  std::optional<double> efficient_mhz;
};

/// The rule, and the clocks that each card can be given under it.
class GovernorPlan {
 public:
  /// The top of the range is `base`'s clock limit, or else the limit in force.
  static Result<GovernorPlan> make(const GovernorOptions& options, const std::vector<FoundCard>& cards,
                                   const Request& base);

  const GovernorRule& rule() const { return rule_; }
  std::size_t card_count() const { return cards_.size(); }
  int number(std::size_t index) const { return cards_[index].number; }

  /// `base`, with the card's nearest clock to `mhz`.
  Request request_for(std::size_t index, double mhz) const;

  /// Before any activity is known: the top of the range.
  Requests first_requests() const;

 private:
  struct Steered {
    int number = 0;
    bool locks = false;
    std::vector<double> steps_mhz;
  };

  GovernorRule rule_;
  Request base_;
  std::vector<Steered> cards_;
};

}  // namespace wattlap
