// Estimated power over time, for each process and each part of the breakdown.
#pragma once

#include "cpu/sensor.hpp"

namespace wattlap {

/// Its slices double in width as the round grows, so its memory does not.
class CpuProfileBuilder {
 public:
  CpuProfileBuilder(Instant start, Duration interval) : start_(start), slice_sec_(to_seconds(interval)) {}

  void add(const CpuReading& reading);

  /// Of the largest processes, and the others together. Times count from `zero`.
  std::string to_csv(Instant zero) const;

 private:
  struct Line {
    std::string name;
    double total_j = 0;
    std::vector<double> joules;
  };

  void spread(Line& line, double joules, double from_sec, double to_sec) const;
  void widen();

  Instant start_;
  double slice_sec_;
  double end_sec_ = 0;
  std::map<pid_t, Line> processes_;
  std::array<Line, kCpuParts.size()> parts_;
};

struct PowerStep {
  double start_sec = 0;
  double stop_sec = 0;
  double power_w = 0;
};

struct CpuProfile {
  using Series = std::vector<std::pair<std::string, std::vector<PowerStep>>>;

  Series processes;  ///< The largest first.
  Series parts;
};

/// The error names the file.
Result<CpuProfile> read_cpu_profile(const std::string& path);

}  // namespace wattlap
