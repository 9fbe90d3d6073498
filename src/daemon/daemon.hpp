#pragma once

#include "daemon/options.hpp"

namespace wattlap {

/// Serves, in the foreground, until a signal says to stop. Fails only as it starts.
Result<void> run_daemon(const DaemonOptions& options);

}  // namespace wattlap
