#pragma once

#include <map>

#include "device/controls.hpp"

namespace wattlap {

/// What a user asks of a card, in no vendor's terms.
struct Request {
  std::optional<double> power_cap_w;
  std::optional<double> sclk_limit_mhz;
  std::optional<double> sclk_lock_mhz;  ///< Held at this, and not just under it.
  std::optional<double> mclk_limit_mhz;
  std::optional<bool> ecc;
  std::optional<std::string> compute_mode;

  bool operator==(const Request&) const = default;

  /// What must be read to check it.
  Topics topics() const {
    return {power_cap_w.has_value(), sclk_limit_mhz || sclk_lock_mhz || mclk_limit_mhz, ecc || compute_mode,
            true};
  }
};

/// By card number.
using Requests = std::map<int, Request>;

template <typename Visit, typename... Each>
void for_each_wish(Visit visit, Each&... requests) {
  visit("power_cap_w", requests.power_cap_w...);
  visit("sclk_limit_mhz", requests.sclk_limit_mhz...);
  visit("sclk_lock_mhz", requests.sclk_lock_mhz...);
  visit("mclk_limit_mhz", requests.mclk_limit_mhz...);
  visit("ecc", requests.ecc...);
  visit("compute_mode", requests.compute_mode...);
}

/// A card as a writer finds it.
struct FoundCard {
  CardRef card;
  CardState state;            ///< With the settings that it will be put back to.
  Settings target;            ///< The daemon's, which a borrower may not exceed.
  bool left_changed = false;  ///< A writer that died left a journal for it.
};

/// The settings that grant a request. A clock is rounded down to one that the card has.
/// Fails, with the card and its range, if there are none.
Result<Settings> settings_for(const Request& request, const FoundCard& found);

/// Fails if the request would replace a lock of someone else's without our knowing.
Result<void> check_no_hidden_lock(const Request& request, bool steers_clock, const FoundCard& found);

/// "200 to 700 W".
std::string describe(const Range& range, std::string_view unit);

}  // namespace wattlap
