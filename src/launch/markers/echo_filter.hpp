#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <unordered_map>

#include "launch/markers/line_scanner.hpp"

namespace wattlap {

/// With `tee`, one line comes both through the output and through a log. This finds the second of the two.
class EchoFilter {
 public:
  bool is_echo(std::string_view line, bool in_log, const Arrival& arrival);

  /// A line was forgotten while its twin could still come.
  bool overflowed() const { return overflowed_; }

 private:
  struct Sighting {
    std::size_t hash = 0;
    Instant time;
  };

  /// The sightings of one line, by one way, that no twin has answered.
  struct Waiting {
    std::int64_t count = 0;
    bool in_log = false;
    Instant latest;
  };

  void forget_first();

  std::deque<Sighting> order_;
  std::unordered_map<std::size_t, Waiting> waiting_;
  Instant forgotten_until_;
  bool overflowed_ = false;
};

}  // namespace wattlap
