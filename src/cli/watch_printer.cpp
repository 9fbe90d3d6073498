#include "cli/watch_printer.hpp"

#include "base/environment.hpp"
#include "base/log.hpp"

namespace wattlap::cli {

WatchPrinter::WatchPrinter(const std::optional<std::string>& format, std::string heading, Duration interval)
    : interval_(interval), table_(std::move(heading)) {
  format_ = format.value_or(screen_.is_live() ? "table" : "lines");
}

std::string WatchPrinter::text_for(const LiveReading& reading) {
  if (format_ == "table") {
    const Screen::Size size = screen_.size();
    return screen_.text_for(table_.frame(reading, size.columns, size.rows));
  }
  if (reading.error && std::exchange(last_error_, reading.error) != reading.error)
    log::warning(*reading.error);
  if (format_ == "csv") return watch_csv(reading, std::exchange(first_, false));
  if (format_ == "collectd")
    return watch_collectd(reading, variable("COLLECTD_HOSTNAME").value_or(host_name()),
                          to_seconds(interval_));
  return format_ == "json" ? watch_json_lines(reading) : watch_lines(reading);
}

}  // namespace wattlap::cli
