#include "cli/watch_printer.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/environment.hpp"
#include "base/log.hpp"

namespace wattlap::cli {

WatchPrinter::WatchPrinter(const std::optional<std::string>& format, std::string heading, Duration interval)
    : interval_(interval), screen_(std::move(heading)) {
  const bool live = isatty(STDOUT_FILENO) != 0 && variable("TERM") != "dumb";
  format_ = format.value_or(live ? "table" : "lines");
  in_place_ = live && format_ == "table";
}

std::string WatchPrinter::text_for(const LiveReading& reading) {
  if (format_ == "table") return table_for(reading);
  if (reading.error && std::exchange(last_error_, reading.error) != reading.error)
    log::warning(*reading.error);
  if (format_ == "csv") return watch_csv(reading, std::exchange(first_, false));
  if (format_ == "collectd")
    return watch_collectd(reading, variable("COLLECTD_HOSTNAME").value_or(host_name()),
                          to_seconds(interval_));
  return format_ == "json" ? watch_json_lines(reading) : watch_lines(reading);
}

/// Drawn over the last one. No mode of the terminal is changed, so however we end there is none to put back.
std::string WatchPrinter::table_for(const LiveReading& reading) {
  winsize size{};
  if (!in_place_ || ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0)
    size = {.ws_row = 9999, .ws_col = 100};
  const std::vector<std::string> lines = screen_.frame(reading, size.ws_col, size.ws_row);
  std::string text = in_place_ && lines_drawn_ > 0 ? fmt::format("\r\033[{}A", lines_drawn_) : "";
  for (const std::string& line : lines) text += line + (in_place_ ? "\033[K\n" : "\n");
  lines_drawn_ = lines.size();
  return in_place_ ? text + "\033[J" : text;
}

}  // namespace wattlap::cli
