#pragma once

#include <optional>
#include <span>

namespace wattlap {

/// What the governor steers by, as fractions.
struct Activity {
  std::optional<double> activity;     ///< How full the card is.
  std::optional<double> utilization;  ///< For how much of the time anything ran.
};

/// Light enough to be read 50 times a second. A read may block for good.
class ActivityReader {
 public:
  virtual ~ActivityReader() = default;

  /// One for each of the cards that it was made for, in order.
  virtual void read(std::span<Activity> cards) = 0;
};

}  // namespace wattlap
