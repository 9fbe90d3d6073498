#include "device/sources.hpp"

#include "device/amdgpu/activity_reader.hpp"
#include "device/amdgpu/controls.hpp"
#include "device/amdgpu/driver.hpp"
#include "device/amdsmi/controls.hpp"
#include "device/amdsmi/program.hpp"
#include "device/amdsmi/source.hpp"
#include "device/nvml/activity_reader.hpp"
#include "device/nvml/controls.hpp"
#include "device/nvml/driver.hpp"

namespace wattlap {

std::unique_ptr<Source> make_source(std::string_view name, const SourceOptions& options) {
  if (name == "nvml")
    return make_direct_source("nvml", nvml::make_driver(options.nvml_library, options.sclk_locks_mhz),
                              options.query_timeout);
  if (name == "sysfs")
    return make_direct_source("sysfs", amdgpu::make_driver(options.sysfs_root), options.query_timeout);
  return amdsmi::make_source(options);
}

Result<std::unique_ptr<Controls>> make_controls(std::string_view name, const SourceOptions& options) {
  if (name == "nvml") return nvml::make_controls(options.nvml_library);
  if (name == "sysfs") return amdgpu::make_controls(options.sysfs_root);
  return amdsmi::make_controls(options);
}

Result<std::unique_ptr<ActivityReader>> make_activity_reader(std::string_view name,
                                                             const SourceOptions& options,
                                                             const std::vector<CardRef>& cards) {
  if (name == "nvml") return nvml::make_activity_reader(options.nvml_library, cards);
  if (name == "sysfs") return amdgpu::make_activity_reader(options.sysfs_root, cards);
  return fail("one amd-smi call outlasts many of the governor's steps; add --source sysfs");
}

OpenSource open_source(const SourceOptions& options, StartupNeeds needs, const PollFlag& cancel) {
  const auto open = [&](std::string_view name) {
    OpenSource opened{make_source(name, options)};
    opened.startup = opened.source->start(needs, cancel);
    return opened;
  };
  if (options.source != "auto") return open(options.source);

  OpenSource first = open(kSourceNames.front());
  for (std::size_t index = 1; index < kSourceNames.size() && !first.startup.shows_a_card(); ++index) {
    OpenSource other = open(kSourceNames[index]);
    if (!other.startup.shows_a_card()) continue;
    if (amdsmi::Program(options.amd_smi, options.query_timeout).is_installed()) {
      other.startup.inventory.notices.push_back(
          {"source_fallback", std::nullopt,
           fmt::format("the cards are read through {}, because {}", other.source->name(),
                       first.startup.failure.value_or(""))});
    }
    return other;
  }
  return first;
}

}  // namespace wattlap
