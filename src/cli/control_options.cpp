#include "cli/control_options.hpp"

#include "analysis/geopm_files.hpp"
#include "base/environment.hpp"
#include "base/log.hpp"
#include "cli/card_options.hpp"

namespace wattlap::cli {
namespace {

Result<double> parse_phi(const std::string& text) {
  const auto phi = parse_number(text);
  if (!(phi >= 0.0 && phi <= 1.0)) return fail("'{}' is not a number from 0 to 1", text);
  return *phi;
}

}  // namespace

Result<ControlOptions> ControlFlags::resolve() const {
  const bool names_const_config = const_config && !const_config_inherited;
  if (!govern && (governor.phi || governor.efficient_mhz || names_const_config || agent_policy))
    return fail(
        "--phi, --efficient-clock, --const-config and --agent-policy are for the governor; add --govern");
  ControlOptions resolved = options;
  if (!govern) return resolved;
  resolved.governor = governor;
  if (agent_policy) {
    const auto phi = read_policy_phi(*agent_policy);
    if (!phi) return failure_of(phi);
    if (!governor.phi) resolved.governor->phi = *phi;
  }
  if (!const_config || governor.efficient_mhz) return resolved;
  const auto efficient = read_efficient_clock_mhz(*const_config, host_name());
  if (!efficient) return failure_of(efficient);
  if (!*efficient)
    log::warning(fmt::format("{} has no efficient frequency, so the governor takes the middle of the range",
                             *const_config));
  resolved.governor->efficient_mhz = *efficient;
  return resolved;
}

std::vector<Option> control_options(ControlFlags& flags) {
  return {switch_option("--govern", "Steer each card's clock by its activity", flags.govern),
          {"--phi", "X", "From 0, for speed, to 1, for energy. Default: 0.5",
           store(flags.governor.phi, parse_phi)},
          {"--efficient-clock", "MHZ", "The clock of least energy. Default: the middle of the range",
           store(flags.governor.efficient_mhz, parse_megahertz)},
          {.names = "--const-config",
           .value_name = "FILE",
           .help = "Take the efficient clock from GEOPM's ConstConfig JSON",
           .set = store(flags.const_config),
           .variable = "GEOPM_CONST_CONFIG_PATH",
           .rival = "efficient-clock",
           .came_from_environment = &flags.const_config_inherited},
          {.names = "--agent-policy",
           .value_name = "FILE",
           .help = "Take phi from a GEOPM agent policy",
           .set = store(flags.agent_policy),
           .rival = "phi"},
          assume_unlocked_option(flags.options.assume_unlocked),
          sudo_option(flags.options.sudo),
          state_dir_option(flags.options.state_dir)};
}

}  // namespace wattlap::cli
