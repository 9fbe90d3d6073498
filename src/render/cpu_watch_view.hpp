#pragma once

#include <string>
#include <vector>

#include "cpu/sensor.hpp"

namespace wattlap {

/// One reading of the CPU, in watts.
struct CpuPower {
  double time_unix = 0;
  Figure package_w;
  Figure dram_w;
  Figure estimate_w;
  Figure uncore_w;
  std::map<int, Figure> cores_w;
  std::map<std::string, double> parts_w;  ///< Those that the model has.

  static CpuPower of(const CpuReading& reading, const CpuSensor& sensor);
};

std::vector<std::string> cpu_watch_screen(const CpuPower& power, std::size_t width);
std::string cpu_watch_line(const CpuPower& power);
std::string cpu_watch_csv(const CpuPower& power, bool with_header);
std::string cpu_watch_json_line(const CpuPower& power);

}  // namespace wattlap
