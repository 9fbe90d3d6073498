#include "render/watch_view.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>

#include "base/json_writer.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"
#include "device/metrics.hpp"
#include "render/table.hpp"
#include "report/wording.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kLongestHistory = 40;

std::vector<std::pair<std::string_view, Figure>> figures_of(const LiveCard& card) {
  // It has always been the fifth figure, and is worked out from the counters.
  constexpr std::ptrdiff_t kThrottleColumn = 4;
  std::vector<std::pair<std::string_view, Figure>> figures;
  figures.reserve(kMetrics.size());
  for (const Metric& metric : kMetricsFor<Metric::kInWatch>)
    figures.emplace_back(metric.name, round_to(metric.in(card.sample), metric.decimals));
  figures.emplace(figures.begin() + kThrottleColumn, "power_throttle_fraction",
                  round_to(card.throttle_fraction, 4));
  return figures;
}

std::string local_time(double time_unix) {
  const auto whole = static_cast<std::time_t>(time_unix);
  std::tm parts{};
  localtime_r(&whole, &parts);
  return fmt::format("{:02}:{:02}:{:02}", parts.tm_hour, parts.tm_min, parts.tm_sec);
}

std::string clock_text(const GraphicsClocks& clocks) {
  return clocks.dies_read > 0 && clocks.dies_awake == 0 ? "asleep"
                                                        : wording::megahertz(clocks.awake_mean_mhz());
}

std::string degrees(Figure value) {
  return value ? fmt::format("{:.0f} C", *value) : std::string(wording::kUnread);
}

std::string whole_percent(Figure fraction) {
  return fraction ? fmt::format("{:.0f}%", *fraction * 100) : std::string(wording::kUnread);
}

/// From 0 to `top`, or to the highest value if that is more. An unread value is a blank.
template <typename Get>
std::string small_graph(const std::deque<CardSample>& history, std::size_t width, Figure top, Get get) {
  constexpr std::array kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const auto first = history.end() - static_cast<std::ptrdiff_t>(std::min(width, history.size()));
  for (auto sample = first; sample != history.end(); ++sample) top = std::max(top, get(*sample));
  std::string graph(width - static_cast<std::size_t>(history.end() - first), ' ');
  for (auto sample = first; sample != history.end(); ++sample) {
    const Figure value = get(*sample);
    graph += value && top > 0.0
                 ? kBars[std::min(static_cast<std::size_t>(*value / *top * kBars.size()), kBars.size() - 1)]
                 : " ";
  }
  return graph;
}

}  // namespace

std::string watch_lines(const LiveReading& reading) {
  std::string text;
  for (const LiveCard& card : reading.cards) {
    const CardSample& sample = card.sample;
    text += fmt::format("{}  card {}  power {} of {}  clock {}  throttled {}  busy {}  vram {}  heat {}\n",
                        local_time(reading.time_unix), sample.gpu, wording::watts(sample.power_w),
                        wording::watts(sample.power_cap_w), clock_text(sample.sclk),
                        wording::percent(card.throttle_fraction), whole_percent(sample.gpu_busy_fraction),
                        whole_percent(sample.vram_fraction), degrees(sample.hotspot_c));
  }
  return text;
}

std::string watch_json_lines(const LiveReading& reading) {
  std::string text;
  for (const LiveCard& card : reading.cards) {
    JsonWriter json;
    {
      const auto line = json.one_line_object();
      json.key("time_unix").value(round_to(reading.time_unix, 3));
      json.key("gpu").value(card.sample.gpu);
      for (const auto& [name, value] : figures_of(card)) {
        // As in the CSV, a whole number has no decimals.
        const bool is_whole = value && *value == std::floor(*value) && std::abs(*value) < 1e15;
        is_whole ? json.key(name).value(std::llround(*value)) : json.key(name).value(value);
      }
    }
    text += json.take();
  }
  return text;
}

std::string watch_collectd(const LiveReading& reading, std::string_view host, double interval_sec) {
  std::string host_part(host);
  std::replace_if(
      host_part.begin(), host_part.end(),
      [](char c) { return c == '/' || c == '"' || c == '\\' || (c >= 0 && c < ' '); }, '_');
  const char* quote = host_part.find(' ') == std::string::npos ? "" : "\"";
  std::string text;
  for (const LiveCard& card : reading.cards) {
    const auto put = [&](const Metric::Export& as, Figure value) {
      if (value && !as.name.empty())
        text += fmt::format("PUTVAL {}{}/wattlap-gpu{}/{}{} interval={:g} {:.3f}:{}\n", quote, host_part,
                            card.sample.gpu, as.name, quote, interval_sec, reading.time_unix,
                            round_to(*value * as.factor, 2));
    };
    for (const Metric& metric : kMetricsFor<Metric::kInWatch>) put(metric.collectd, metric.in(card.sample));
    put({"percent-power_throttled", 100}, card.throttle_fraction);
  }
  return text;
}

std::string watch_csv(const LiveReading& reading, bool with_header) {
  std::string text;
  if (with_header) {
    text = "time_unix,gpu";
    for (const auto& [name, value] : figures_of({})) text += fmt::format(",{}", name);
    text += '\n';
  }
  for (const LiveCard& card : reading.cards) {
    text += fmt::format("{:.3f},{}", reading.time_unix, card.sample.gpu);
    for (const auto& [name, value] : figures_of(card)) text += "," + Cell::number(value).text;
    text += '\n';
  }
  return text;
}

std::vector<std::string> WatchScreen::frame(const LiveReading& reading, std::size_t columns,
                                            std::size_t rows) {
  constexpr std::size_t kColumnsOfFigures = 62;
  const std::size_t width =
      std::clamp<std::size_t>((columns - std::min(columns, kColumnsOfFigures)) / 2, 1, kLongestHistory);
  Table table{
      .columns = {
          {"GPU"}, {"Cap"}, {"Power"}, {""}, {"Clock"}, {""}, {"Throttled"}, {"Busy"}, {"VRAM"}, {"Heat"}}};
  for (const LiveCard& card : reading.cards) {
    const CardSample& now = card.sample;
    std::deque<CardSample>& history = history_[now.gpu];
    history.push_back(now);
    if (history.size() > kLongestHistory) history.pop_front();
    table.rows.push_back(
        {std::to_string(now.gpu), wording::watts(now.power_cap_w), wording::watts(now.power_w),
         small_graph(history, width, now.power_cap_w, [](const CardSample& past) { return past.power_w; }),
         clock_text(now.sclk),
         small_graph(history, width, now.sclk.limit_mhz,
                     [](const CardSample& past) { return past.sclk.awake_mean_mhz(); }),
         wording::percent(card.throttle_fraction), whole_percent(now.gpu_busy_fraction),
         whole_percent(now.vram_fraction), degrees(now.hotspot_c)});
  }
  const std::string text = fmt::format("{}  {}\n{}{}", local_time(reading.time_unix), printable(heading_),
                                       to_text(table), printable(reading.error.value_or("")));
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) {
    if (lines.size() + 1 < rows) lines.emplace_back(first_characters(line, columns - 1));
  }
  return lines;
}

}  // namespace wattlap
