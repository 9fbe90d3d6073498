// What a round and its relay process say to each other, over a stream socket.
#pragma once

#include <cstdint>

#include "base/clock.hpp"

namespace wattlap {

/// The first argument that makes wattlap's program a relay. The patterns follow.
constexpr const char* kRelayArgument = "--be-output-relay";

/// To the relay, a byte each.
enum class RelayRequest : char { catch_up = 'c', finish = 'f' };

/// From the relay. `bytes` of content follow.
struct RelayFrame {
  enum class Kind : std::uint64_t {
    ready,
    lines,  ///< Those of one piece of output that may match: for each its row, a space, its text and a
            ///< newline.
    caught_up,
    output_lost,  ///< With the system's message.
    scanned,
    passed_on
  };

  Kind kind = Kind::ready;
  std::uint64_t bytes = 0;
  Instant earliest;  ///< As in `Arrival`.
  Instant piece_before;
};

}  // namespace wattlap
