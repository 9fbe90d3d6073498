// The messages of the mark socket. docs/phases.md describes the protocol.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/environment.hpp"
#include "base/result.hpp"
#include "report/phase.hpp"

namespace wattlap {

constexpr std::string_view kSocketVariable = "WATTLAP_SOCKET";
constexpr std::size_t kLongestName = 200;

/// A process's rank among those of its job on this node, and the variable that said so.
struct LocalRank {
  std::string variable;
  int number = 0;

  bool operator==(const LocalRank&) const = default;
};

/// From torchrun, MPI or Slurm, the innermost launcher first.
std::optional<LocalRank> local_rank_in(const Environment& environment);

struct Mark {
  Phase phase = Phase::measured;
  std::optional<std::string> window_name;
  std::map<std::string, double> work;
  bool wait = true;
  std::optional<LocalRank> rank;
  double took_sec = 0;  ///< How long it surely took to get to the sending.
};

/// Where a round also listens, so that marks still arrive if its socket is deleted: the path as an abstract
/// name.
inline std::string spare_address(const std::string& socket_path) {
  return '\0' + socket_path;
}

/// Fails for a name or a count that a round would not take.
Result<void> check_mark(const Mark& mark);

/// Adds all of a mark's counts, or none if that would make too many kinds.
Result<void> add_work(const Mark& mark, std::map<std::string, double>& work);

std::string encode_mark(const Mark& mark);
Result<Mark> decode_mark(std::string_view line);

/// Of a message that was refused: its phase and rank, if those are sound.
std::optional<Mark> salvage_mark(std::string_view line);

/// Sends a mark, and waits for as long as the round asks.
Result<void> send_mark(const std::string& socket_path, const Mark& mark);

}  // namespace wattlap
