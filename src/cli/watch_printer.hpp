#pragma once

#include "cli/screen.hpp"
#include "render/watch_view.hpp"

namespace wattlap::cli {

/// Turns each reading into what is written for it.
class WatchPrinter {
 public:
  /// Without a format, a terminal gets the table and anything else lines.
  WatchPrinter(const std::optional<std::string>& format, std::string heading, Duration interval);

  std::string text_for(const LiveReading& reading);

 private:
  std::string format_;
  Duration interval_;
  bool first_ = true;
  std::optional<std::string> last_error_;
  WatchScreen table_;
  Screen screen_;
};

}  // namespace wattlap::cli
