#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/clock.hpp"
#include "base/descriptor.hpp"
#include "base/result.hpp"
#include "device/card.hpp"
#include "device/readings.hpp"

namespace wattlap {

struct SourceOptions {
  std::string source = "auto";
  std::optional<std::string> amd_smi;
  std::string sysfs_root = "/sys";
  Duration query_timeout = std::chrono::seconds(10);
};

/// What a source should do while it finds its cards. A slow source does all of it side by side.
struct StartupNeeds {
  bool edge = false;
  bool trial_sample = false;
};

struct Startup {
  Inventory inventory;
  std::optional<EdgeRead> edge;
  std::optional<Result<Sample>> trial_sample;
  bool timed_out = false;
};

/// One way of reading the cards.
///
/// `start` is called first, once. After it, one thread may sample while another reads edges.
/// Every call returns within the query timeout, and soon after `cancel` is raised.
class Source {
 public:
  virtual ~Source() = default;

  /// As in the report's `source`.
  virtual std::string_view name() const = 0;
  virtual Duration default_interval() const = 0;

  virtual Startup start(StartupNeeds needs, const PollFlag& cancel) = 0;

  /// Fills `sample`, whose storage is reused, with one entry for each card that answered.
  virtual Result<void> read_sample(Sample& sample, const PollFlag& cancel) = 0;

  virtual EdgeRead read_edge(const PollFlag& cancel) = 0;
};

}  // namespace wattlap
