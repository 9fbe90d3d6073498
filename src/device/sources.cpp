#include "device/sources.hpp"

#include "device/amdsmi/program.hpp"
#include "device/witnessed_source.hpp"

namespace wattlap {

std::string_view Source::name() const {
  return backend().name;
}

std::optional<Notice> WitnessResult::notice() const {
  if (!difference) return std::nullopt;
  return Notice{
      Warn::witness_disagreed, std::nullopt,
      fmt::format("the driver's table is not used, because wattlap reads it wrongly here: {}. Only {}'s "
                  "readings count. Please report this, with the folder that 'wattlap doctor --bundle "
                  "DIR' writes",
                  *difference, source)};
}

OpenSource open_source(const SourceOptions& options, StartupNeeds needs, const PollFlag& cancel) {
  const auto open = [&](const Backend* backend) {
    OpenSource opened{backend->make_source(options)};
    opened.startup = opened.source->start(needs, cancel);
    return opened;
  };
  if (const Backend* named = find_backend(options.source)) return open(named);

  const bool has_amd_smi = amdsmi::Program(options.amd_smi, options.query_timeout).is_installed();
  std::vector<Notice> notices;
  if (auto table = has_amd_smi ? open_witnessed_table(options, needs, cancel, notices) : std::nullopt)
    return std::move(*table);

  OpenSource first = open(backends().front());
  first.startup.inventory.notices.insert(first.startup.inventory.notices.end(), notices.begin(),
                                         notices.end());
  for (std::size_t index = 1; index < backends().size() && !first.startup.shows_a_card(); ++index) {
    OpenSource other = open(backends()[index]);
    if (!other.startup.shows_a_card()) continue;
    if (has_amd_smi) {
      other.startup.inventory.notices.push_back(
          {Warn::source_fallback, std::nullopt,
           fmt::format("the cards are read through {}, because {}", other.source->name(),
                       first.startup.failure.value_or(""))});
    }
    return other;
  }
  return first;
}

}  // namespace wattlap
