#pragma once

#include "base/numbers.hpp"
#include "cli/command_spec.hpp"
#include "control/held_settings.hpp"

namespace wattlap::cli {

/// The governor's and the guardian's options, as typed.
struct ControlFlags {
  ControlOptions options;

  bool govern = false;
  GovernorOptions governor;
  std::optional<std::string> const_config;
  bool const_config_inherited = false;
  std::optional<std::string> agent_policy;

  /// Reads GEOPM's files. A flag beats a file.
  Result<ControlOptions> resolve() const;
};

std::vector<Option> control_options(ControlFlags& flags);

inline Option sudo_option(bool& sudo) {
  return switch_option("--sudo", "Run the guardian, and nothing else, as root", sudo);
}

inline Option assume_unlocked_option(bool& assumed) {
  Option option =
      switch_option("--assume-unlocked",
                    "NVIDIA: nobody else has locked the clocks, which the driver cannot show", assumed);
  option.variable = "WATTLAP_ASSUME_UNLOCKED";
  return option;
}

inline Result<double> parse_watts(std::string_view text) {
  return parse_quantity(text, "W");
}

inline Result<double> parse_megahertz(std::string_view text) {
  return parse_quantity(text, "MHz");
}

}  // namespace wattlap::cli
