#pragma once

#include <functional>
#include <string>

#include "base/result.hpp"
#include "report/phase.hpp"
#include "report/report.hpp"

namespace wattlap {

struct SampleRow {
  double time_sec = 0;
  Phase phase = Phase::measured;
  int gpu = 0;
  Figure power_w;
  Figure sclk_mhz;
};

/// Streams a samples file. The error names it.
Result<void> read_sample_rows(const std::string& path, const std::function<void(const SampleRow&)>& take);

/// False when a file holds another number of a card's measured samples than the report counts: a later
/// round may have replaced it.
bool samples_match(const Report& report, int gpu, std::int64_t measured_samples);

}  // namespace wattlap
