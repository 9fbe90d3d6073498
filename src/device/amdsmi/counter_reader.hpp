#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/amdsmi/program.hpp"
#include "device/readings.hpp"

namespace wattlap::amdsmi {

/// Reads the throttle and energy counters, and learns which flags this amd-smi takes for them:
/// one flag that it does not know fails the whole call.
class CounterReader {
 public:
  explicit CounterReader(Program& program) : program_(program) {}

  EdgeRead read(const PollFlag& cancel);

 private:
  Call<MetricEntry> find_accepted_flags(const PollFlag& cancel);

  Program& program_;
  std::optional<std::vector<std::string>> flags_;  ///< Empty when every counter flag is refused.
  std::optional<std::string> refusal_;             ///< Set when there is no flag for the throttle counters.
};

}  // namespace wattlap::amdsmi
