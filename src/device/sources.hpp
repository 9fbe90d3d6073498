#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "device/activity.hpp"
#include "device/controls.hpp"
#include "device/source.hpp"

namespace wattlap {

/// In the order that `auto` tries them, where the driver's table does not serve.
constexpr std::array<std::string_view, 3> kSourceNames{"amd-smi", "nvml", "sysfs"};

std::unique_ptr<Source> make_source(std::string_view name, const SourceOptions& options);

/// Changes nothing yet. `name` is not "auto".
Result<std::unique_ptr<Controls>> make_controls(std::string_view name, const SourceOptions& options);

Result<std::unique_ptr<ActivityReader>> make_activity_reader(std::string_view name,
                                                             const SourceOptions& options,
                                                             const std::vector<CardRef>& cards);

struct OpenSource {
  std::unique_ptr<Source> source;
  Startup startup;
};

/// Starts the source that the options name. Where amd-smi is installed, `auto` is the driver's table, with
/// amd-smi as its witness. Otherwise it is the first to show a card; if none does, it is the first, whose
/// reads then fail and say why.
OpenSource open_source(const SourceOptions& options, StartupNeeds needs, const PollFlag& cancel);

}  // namespace wattlap
