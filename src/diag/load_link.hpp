// wattlap's end of wattlap-load.
#pragma once

#include "diag/finding.hpp"
#include "diag/options.hpp"

namespace wattlap::diag {

struct LoadAnswer {
  Outcome outcome;  ///< A pass has figures, but no message yet.
  std::vector<std::string> devices;
  std::string printed;  ///< The last line on stderr, if that was kept.
  bool hung = false;
};

/// `words` are the job and its "key=value" settings. It is killed at the timeout, or if we die.
LoadAnswer call_load(const std::vector<std::string>& words, Duration timeout, const PollFlag& cancel);

/// The settings that remove every mask from the load's environment.
std::vector<std::string> without_masks();

/// A job that uses OpenCL. Cards named with --gpus are reached whatever the masks say.
std::vector<std::string> opencl_job(const std::string& job, const Options& options);

}  // namespace wattlap::diag
