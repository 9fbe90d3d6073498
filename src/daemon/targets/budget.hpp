#pragma once

#include <optional>
#include <span>
#include <vector>

// Sharing a power budget out among cards. Pure arithmetic, in whole watts.
namespace wattlap {

/// What a card did over the last second.
struct CardLoad {
  std::optional<double> peak_w;
  std::optional<double> throttle_share;
};

struct Claim {
  double least_w = 0;  ///< Its range. For a card that cannot be changed now, both are what it may draw.
  double most_w = 0;
  double cap_w = 0;
  CardLoad load;
};

/// The new caps. They sum to no more than `budget_w`, unless the cards' least caps do.
///
/// A throttled card asks for its most, and any other for a little over what it drew. Where that is too
/// much, the largest requests are cut to one level. What is left over is spread evenly.
std::vector<double> share_out(double budget_w, std::span<const Claim> claims);

/// Whether the change is needed, or is more than noise.
bool is_worth_changing(double budget_w, std::span<const Claim> claims, std::span<const double> caps_w);

}  // namespace wattlap
