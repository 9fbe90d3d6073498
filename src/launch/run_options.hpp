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

/// Which cards are meant, and how they are reached.
struct CardOptions {
  SourceOptions source;
  std::optional<CardList> gpus;
  std::optional<pid_t> pid;  ///< A process to record in place of a command. Its masks count, and not ours.
};

/// What a wrapped round and a job of the daemon's have in common.
struct RecordingOptions {
  std::optional<std::string> label;
  std::map<std::string, std::string> tags;
  std::map<std::string, std::string> params;
  bool require_marks = false;
  double throttle_threshold = kDefaultThrottleThreshold;
};

constexpr const char* kDefaultReportName = "gpu_power.json";

struct OutputOptions {
  std::optional<std::string> report;
  std::optional<std::string> samples;
  Duration checkpoint_interval = std::chrono::seconds(30);

  std::string report_name() const { return report.value_or(kDefaultReportName); }
};

struct RunOptions {
  std::vector<std::string> command;
  std::vector<std::string> variables;  ///< "NAME=value", added to the command's environment.
  std::optional<Duration> duration;
  std::optional<Duration> interval;
  bool strict = false;
  bool has_conditions = false;  ///< The command must not start unless a check holds, or a setting does.

  CardOptions cards;
  RecordingOptions recording;
  MarkerOptions markers;
  OutputOptions output;

  bool starts_in_boot() const { return recording.require_marks || markers.has_marker_for("measured"); }
};

}  // namespace wattlap
