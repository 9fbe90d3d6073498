// A sweep's measurements in one shape, whether they came as reports or as a table's rows.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/operating_point.hpp"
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
  OperatingPoint point;
  Figure cards;
  std::size_t nodes = 1;  ///< Over which the cards are spread.
  Figure energy_j;
  Figure time_s;
  std::map<std::string, double> work;
  std::set<std::string> work_in_doubt;  ///< The kinds for which its report gives no figure for each unit.
  std::map<std::string, double> latency_ms;

  OperatingPoint varied;  ///< Once it is sifted: the part of `point` that is swept.

  Figure setting(Swept swept) const {
    return swept == Swept::power_cap ? point.power_cap_w : point.clock_mhz;
  }
};

/// The trials that can be held against one another. Each has its setting, its energy and its time.
struct SiftedTrials {
  std::optional<Swept> swept;  ///< The setting of the cards that varies, if just one does.
  bool several_axes = false;   ///< A param varies, or both settings of the cards do.
  std::vector<Trial> usable;
  std::vector<Trial> left_out;              ///< Each with its defect.
  std::optional<std::string> kind_of_work;  ///< Every usable trial counts some of it.
  std::vector<Warning> warnings;
};

/// Fails if the trials are not one sweep. `swept` says which setting to name if none varies.
Result<SiftedTrials> sift_trials(std::vector<Trial> trials, std::optional<Swept> swept);

/// "'a', 'b', and 7 more", for messages.
std::string some_of(std::vector<std::string> values, std::string_view quote = "'");

}  // namespace wattlap
