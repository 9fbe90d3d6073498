#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "device/selection.hpp"
#include "device/source.hpp"
#include "launch/markers/marker_options.hpp"
#include "report/report.hpp"

namespace wattlap {

/// `run` keeps the low statuses for the command that it wraps.
constexpr int kRefusedToRun = 125;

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
  bool has_conditions = false;  ///< The command must not start unless a check holds, or a setting does.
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
