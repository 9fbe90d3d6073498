#pragma once

#include "device/settings.hpp"

namespace wattlap {

/// What a read is to cover. Each costs a call of amd-smi.
struct Topics {
  bool power = false;
  bool clocks = false;
  bool modes = false;
  bool ranges = false;

  static Topics all() { return {true, true, true, true}; }
  static Topics of(const Settings& touched, bool with_ranges) {
    return {touched.power_cap_w.has_value(), touched.sclk || touched.mclk,
            touched.ecc || touched.compute_mode, with_ranges};
  }
  bool operator==(const Topics&) const = default;
};

/// One way of changing the cards. Only the guardian writes through it. No error names the card.
class Controls {
 public:
  virtual ~Controls() = default;

  /// One for each card, in order.
  virtual std::vector<Result<CardState>> read(const std::vector<CardRef>& cards, Topics topics) = 0;

  /// Writes what differs between `now` and `wanted`. A success proves nothing until it is read back,
  /// so it comes with whatever the driver or tool remarked.
  ///
  /// A setting that cannot be read is noted in `now` as soon as it is written.
  virtual Result<std::string> write(const CardRef& card, Settings& now, const Settings& wanted) = 0;
};

}  // namespace wattlap
