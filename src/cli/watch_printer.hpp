#pragma once

#include "render/watch_view.hpp"

namespace wattlap::cli {

/// Turns each reading into what is written for it.
class WatchPrinter {
 public:
  /// Without a format, a terminal gets the table and anything else lines.
  WatchPrinter(const std::optional<std::string>& format, std::string heading, Duration interval);

  std::string text_for(const LiveReading& reading);

 private:
  std::string table_for(const LiveReading& reading);

  std::string format_;
  Duration interval_;
  bool in_place_ = false;
  bool first_ = true;
  std::optional<std::string> last_error_;
  WatchScreen screen_;
  std::size_t lines_drawn_ = 0;
};

}  // namespace wattlap::cli
