#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "device/selection.hpp"
#include "device/source.hpp"

namespace wattlap::diag {

struct Options {
  int level = 1;
  SourceOptions source;
  std::optional<CardList> gpus;
  std::optional<std::string> dev_root;  ///< By default, beside the sysfs root.
  bool force = false;

  std::string opencl_library = "libOpenCL.so.1";
  std::optional<std::size_t> opencl_device;
  std::vector<std::string> stress_command;

  std::optional<std::uint64_t> memory_bytes;
  std::uint64_t matrix_size = 8192;
  Duration duration = std::chrono::seconds(60);
  Duration load_timeout = std::chrono::minutes(5);  ///< On top of a load's duration.
  std::optional<Duration> interval;
  std::optional<double> target_power_w;
};

/// What every test works with.
struct Bench {
  const Options& options;
  Source& source;
  const Inventory& inventory;
  const Scope& scope;
  const PollFlag& cancel;
};

}  // namespace wattlap::diag
