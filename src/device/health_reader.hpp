#pragma once

#include <memory>

#include "device/source.hpp"

namespace wattlap {

constexpr const char* kDrainPeers = "its peer traffic drained";

struct PcieLink {
  std::optional<double> lanes;
  std::optional<double> gigatransfers;  ///< In each lane and second.
};

/// What tells of a card's health, beyond its samples and error counts. Empty is unread.
struct HealthReadings {
  std::optional<std::string> lost;  ///< The driver's word that the card is gone.
  bool suspended = false;

  PcieLink pcie;
  PcieLink best_pcie;
  bool narrows_at_idle = false;  ///< To save power, as Radeon cards do.
  bool may_be_narrow = false;    ///< Sound idle cards of this vendor have been seen with half their lanes.

  std::optional<std::uint64_t> retired_pages;
  std::optional<std::uint64_t> remapped_rows;  ///< For uncorrectable errors. NVIDIA's, from Ampere on.
  std::optional<bool> retirement_pending;
  std::optional<bool> retirement_failed;
  std::optional<bool> inforom_valid;

  // XGMI or NVLink.
  std::optional<int> links_up;
  std::optional<int> links_down;  ///< NVML does not tell a link that is down from one that is not fitted.
  int links_unknown = 0;          ///< In a state that is new to us.
  std::optional<std::uint64_t> link_soft_errors;
  std::optional<std::uint64_t> link_hard_errors;

  std::optional<double> slowdown_hotspot_c;
  std::optional<double> slowdown_mem_c;
  std::optional<std::string> recovery;  ///< What the driver says that it needs: "none", "a reset" and so on.

  bool needs_only_draining() const { return recovery == kDrainPeers; }
};

/// For one thread at a time.
class HealthReader {
 public:
  virtual ~HealthReader() = default;

  /// By card number, as the source of that name has them. It returns within a few query timeouts, and
  /// leaves out a card that it could not read.
  virtual std::map<int, HealthReadings> read(const std::vector<Card>& cards, const PollFlag& cancel) = 0;
};

/// Bounds a reader that may block in the driver.
std::unique_ptr<HealthReader> with_timeout(std::shared_ptr<HealthReader> reader, Duration timeout);

}  // namespace wattlap
