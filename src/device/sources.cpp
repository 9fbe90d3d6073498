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
#include "device/witnessed_source.hpp"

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
  return fail("it needs the driver's own readings, since one amd-smi call outlasts many of its steps");
}

std::optional<Notice> Testimony::notice() const {
  if (!difference) return std::nullopt;
  return Notice{
      "witness_disagreed", std::nullopt,
      fmt::format("the driver's table is not used, because wattlap reads it wrongly here: {}. Only {}'s "
                  "readings count. Please report this, with the folder that 'wattlap doctor --bundle "
                  "DIR' writes",
                  *difference, source)};
}

OpenSource open_source(const SourceOptions& options, StartupNeeds needs, const PollFlag& cancel) {
  const auto open = [&](std::string_view name) {
    OpenSource opened{make_source(name, options)};
    opened.startup = opened.source->start(needs, cancel);
    return opened;
  };
  if (options.source != "auto") return open(options.source);

  const bool has_amd_smi = amdsmi::Program(options.amd_smi, options.query_timeout).is_installed();
  std::vector<Notice> notices;
  if (auto table = has_amd_smi ? open_witnessed_table(options, needs, cancel, notices) : std::nullopt)
    return std::move(*table);

  OpenSource first = open(kSourceNames.front());
  first.startup.inventory.notices.insert(first.startup.inventory.notices.end(), notices.begin(),
                                         notices.end());
  for (std::size_t index = 1; index < kSourceNames.size() && !first.startup.shows_a_card(); ++index) {
    OpenSource other = open(kSourceNames[index]);
    if (!other.startup.shows_a_card()) continue;
    if (has_amd_smi) {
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
