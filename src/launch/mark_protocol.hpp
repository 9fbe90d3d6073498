// The messages of the mark socket. docs/phases.md describes the protocol.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/environment.hpp"
#include "base/result.hpp"
#include "round/mark.hpp"

namespace wattlap {

constexpr std::string_view kSocketVariable = "WATTLAP_SOCKET";
constexpr std::size_t kLongestName = 200;

/// From torchrun, MPI or Slurm, the innermost launcher first.
std::optional<LocalRank> local_rank_in(const Environment& environment);

/// Where a round also listens, so that marks still arrive if its socket is deleted: the path as an abstract
/// name.
inline std::string spare_address(const std::string& socket_path) {
  return '\0' + socket_path;
}

/// Fails for a name or a count that a round would not take.
Result<void> check_mark(const Mark& mark);

std::string encode_mark(const Mark& mark);
Result<Mark> decode_mark(std::string_view line);

/// Of a message that was refused: its phase and rank, if those are sound.
std::optional<Mark> salvage_mark(std::string_view line);

/// Sends a mark, and waits for as long as the round asks.
Result<void> send_mark(const std::string& socket_path, const Mark& mark);

}  // namespace wattlap
