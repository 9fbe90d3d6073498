// Getting a source ready, before the command starts.
#pragma once

#include <optional>
#include <string>

#include "device/selection.hpp"
#include "device/sources.hpp"
#include "launch/signals.hpp"

namespace wattlap {

struct StartupOutcome {
  std::unique_ptr<Source> source;
  Startup startup;
  std::optional<int> interrupted_by;  ///< A signal that asked us to stop meanwhile.
};

/// Starts the source on another thread, while this one listens for signals.
StartupOutcome start_source(const SourceOptions& options, StartupNeeds needs, const SignalInbox& signals);

/// For `--strict`: why no card in scope gave its power in the trial sample, if none did.
std::optional<std::string> why_no_card_is_readable(const Startup& startup, const Scope& scope);

}  // namespace wattlap
