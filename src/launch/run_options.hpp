#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "device/selection.hpp"
#include "device/source.hpp"
#include "launch/markers/output_watch.hpp"
#include "report/report.hpp"

namespace wattlap {

struct RunOptions {
  std::vector<std::string> command;
  std::vector<std::string> variables;  ///< "NAME=value", added to the command's environment.
  std::optional<Duration> duration;
  std::optional<pid_t> pid;

  SourceOptions source;
  std::optional<CardList> gpus;
  std::optional<Duration> interval;
  double throttle_threshold = kDefaultThrottleThreshold;
  bool strict = false;
  bool require_marks = false;
  MarkerOptions markers;

  std::string output = "gpu_power.json";
  std::optional<std::string> samples;
  Duration checkpoint_interval = std::chrono::seconds(30);
  std::optional<std::string> label;
  std::map<std::string, std::string> tags;

  bool starts_in_boot() const { return require_marks || markers.has_marker_for("measured"); }
};

}  // namespace wattlap
