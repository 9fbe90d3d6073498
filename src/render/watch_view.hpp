#pragma once

#include <deque>
#include <map>
#include <string>

#include "inspect/live_reader.hpp"

namespace wattlap {

// Each gives a line for each card.
std::string watch_lines(const LiveReading& reading);
std::string watch_json_lines(const LiveReading& reading);
std::string watch_csv(const LiveReading& reading, bool with_header);

/// For collectd's exec plugin: a PUTVAL line for each figure that was read.
std::string watch_collectd(const LiveReading& reading, std::string_view host, double interval_sec);

/// The table for a terminal, with a small graph of each card's recent power and clock.
class WatchScreen {
 public:
  explicit WatchScreen(std::string heading) : heading_(std::move(heading)) {}

  /// Lines that fit a screen of this size.
  std::vector<std::string> frame(const LiveReading& reading, std::size_t columns, std::size_t rows);

 private:
  std::string heading_;
  std::map<int, std::deque<CardSample>> history_;
};

}  // namespace wattlap
