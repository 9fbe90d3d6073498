#pragma once

#include <string>
#include <vector>

namespace wattlap {

/// The process that carries a command's output. It copies its stdin to its stdout until the last writer has
/// closed the one or the reader has left the other, whatever becomes of wattlap. Its stderr is the socket to
/// the round.
int run_relay_process(const std::vector<std::string>& patterns);

}  // namespace wattlap
