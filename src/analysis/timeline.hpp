#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "report/report.hpp"

namespace wattlap {

/// The samples of one quantity in one slice of time. The extremes are kept, so that no peak is lost.
struct Slice {
  std::int64_t rows = 0;  ///< Also those whose value was unread.
  std::int64_t count = 0;
  double time_sum = 0;
  double sum = 0;
  double min = HUGE_VAL;
  double max = -HUGE_VAL;

  void merge(const Slice& other);
  double time_sec() const { return time_sum / static_cast<double>(count); }
  double mean() const { return sum / static_cast<double>(count); }
};

struct CardTimeline {
  std::vector<Slice> power_w;
  std::vector<Slice> sclk_mhz;
  std::int64_t measured_samples = 0;
};

struct PhaseSpan {
  std::string phase;
  double start_sec = 0;
  double end_sec = 0;
};

/// A samples file, thinned to a size that does not depend on its length.
struct Timeline {
  double slice_sec = 0;
  double end_sec = 0;
  std::map<int, CardTimeline> cards;
  std::vector<PhaseSpan> phases;
  bool matches_report = true;
};

/// Streams the samples file that a report names. `report_path` is where the report lies.
Result<Timeline> read_timeline(const Report& report, const std::string& report_path);

}  // namespace wattlap
