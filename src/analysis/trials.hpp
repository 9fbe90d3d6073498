// A sweep's measurements in one shape, whether they came as reports or as a table's rows.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/round_summary.hpp"
#include "base/result.hpp"

namespace wattlap {

enum class Swept { power_cap, clock };

/// How a swept setting is spelled.
struct SweptNames {
  const char* field;  ///< In tables and in JSON.
  const char* noun;
  const char* unit;
  const char* option;  ///< Of `wattlap run`.
};

SweptNames names_of(Swept swept);

/// "900 W". Never rounded, since it is there to be typed.
std::string setting_text(Swept swept, double setting);

/// The kind of work in a table's column that is called just that.
constexpr const char* kUnnamedWork = "work";

/// One round, or one row.
struct Trial {
  std::string origin;  ///< A report's path, or "FILE line N".
  std::optional<Defect> defect;
  std::string label;
  Figure power_cap_w;
  Figure clock_mhz;
  Figure energy_j;
  Figure time_s;
  std::map<std::string, double> work;
  std::map<std::string, double> latency_ms;

  Figure setting(Swept swept) const { return swept == Swept::power_cap ? power_cap_w : clock_mhz; }
};

/// The trials that can be held against one another. Each has its setting, its energy and its time.
struct SiftedTrials {
  std::optional<Swept> swept;  ///< Nothing if no trial tells either setting.
  std::vector<Trial> usable;
  std::vector<Trial> left_out;              ///< Each with its defect.
  std::optional<std::string> kind_of_work;  ///< Every usable trial counts some of it.
  std::vector<Warning> warnings;
};

/// Fails if the trials are not one sweep. Without `swept`, the swept setting is the one that varies.
Result<SiftedTrials> sift_trials(std::vector<Trial> trials, std::optional<Swept> swept);

/// "'a', 'b', and 7 more", for messages.
std::string some_of(std::vector<std::string> values, std::string_view quote = "'");

}  // namespace wattlap
