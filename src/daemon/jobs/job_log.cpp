#include "daemon/jobs/job_log.hpp"

#include <boost/crc.hpp>

#include "base/json_text.hpp"
#include "base/text.hpp"
#include "daemon/jobs/saved_json.hpp"
#include "guardian/json.hpp"
#include "launch/mark_protocol.hpp"

namespace wattlap {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ClockReadings, boot_id, realtime_ns, monotonic_ns, boottime_ns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobStart, spec, clocks, source, addresses)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CounterWidth, bits, fastest_per_sec)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SlowReadings, power_cap_w, sclk_min_mhz, sclk_limit_mhz, vram_bytes,
                                   vram_fraction)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ErrorCounts, ecc_correctable, ecc_uncorrectable, pcie_replays)

namespace {

using nlohmann::json;

constexpr int kJobLogFormat = 2;

Instant instant_in(const json& ns) {
  // The monotonic clock is never negative, and never went beyond the present of its own boot.
  constexpr std::int64_t kCenturyNs = 3'155'760'000'000'000'000;
  if (ns.get<std::int64_t>() < 0 || ns.get<std::int64_t>() > kCenturyNs)
    throw std::out_of_range("a time is out of range");
  return Instant(std::chrono::nanoseconds(ns.get<std::int64_t>()));
}

// Format 1 spelled an edge in its own way.

Counters counters_in(const json& document) {
  Counters counters;
  document.at("ticks").get_to(counters.ticks);
  document.at("tick_width").get_to(counters.tick_width);
  document.at("usual_ticks_per_sec").get_to(counters.usual_ticks_per_sec);
  document.at("step_ticks").get_to(counters.step_ticks);
  document.at("energy_uj").get_to(counters.energy_uj);
  for (std::size_t cause = 0; cause < kThrottleCauses.size(); ++cause)
    ReadMembers{document.at("limited_ticks")}(std::string(kThrottleCauses[cause].name).c_str(),
                                              counters.limited_ticks[cause]);
  return counters;
}

EdgeRead edge_in(const json& document) {
  EdgeRead edge{.span = {instant_in(document.at("began_ns")), instant_in(document.at("ended_ns"))}};
  for (const json& entry : document.at("counters"))
    edge.counters[entry.at(0).get<int>()] = counters_in(entry.at(1));
  document.at("slow").get_to(edge.slow);
  document.at("error").get_to(edge.error);
  return edge;
}

Boundary boundary_in(const json& document) {
  const json& edge = document.at("edge");
  return {.phase = parse_phase(document.at("phase").get<std::string>()).value(),
          .left = instant_in(document.at("left_ns")),
          .entered = instant_in(document.at("entered_ns")),
          .window_name = document.at("name").get<std::optional<std::string>>(),
          .edge = edge.is_null() ? std::nullopt : std::optional(edge_in(edge)),
          .start_was_boot = document.at("start_was_boot").get<bool>()};
}

std::uint32_t checksum_of(std::string_view text) {
  boost::crc_32_type crc;
  crc.process_bytes(text.data(), text.size());
  return crc.checksum();
}

JobEvent event_in(const json& document) {
  JobEvent event;
  saved::decode(document, event);
  constexpr double kDaySec = 86400;
  const bool has_mark =
      event.mark && check_mark(*event.mark) && event.mark->took_sec >= 0 && event.mark->took_sec < kDaySec;
  const bool has_edge =
      event.edge && std::max(event.edge->span.began, event.edge->span.ended) != Instant::max();
  if (event.at == Instant::max() || (event.kind == JobEvent::Kind::mark && !has_mark) ||
      (event.kind == JobEvent::Kind::edge && !has_edge))
    throw std::invalid_argument("an event is incomplete");
  return event;
}

Result<void> read_start(const json& line, JobLog& log) {
  const int format = line.at("format").get<int>();
  if (format > kJobLogFormat)
    return fail(std::errc::not_supported,
                "it has format {}, and this wattlap reads only up to {}; upgrade it", format, kJobLogFormat);
  if (format < 1) return fail("its format is unknown");
  log.is_format_1 = format == 1;
  line.at("start").get_to(log.start);
  instant_in(log.start.clocks.monotonic_ns);
  return {};
}

Result<void> add_log_line(const json& line, JobLog& log) {
  if (line.contains("event")) {
    log.events.push_back(event_in(line.at("event")));
  } else if (line.contains("errors")) {
    line.at("errors").get_to(log.errors_at_start);
  } else if (line.contains("boundary")) {
    log.boundaries.push_back(boundary_in(line.at("boundary")));
  } else {
    std::optional<WindowNumber> window;
    ReadMembers{line}("window", window);
    if (window && *window < 0) return fail("a window's number is negative");
    for (const auto& [kind, amount] : line.at("work").get<std::map<std::string, double>>())
      log.work[window][kind] += amount;
  }
  return {};
}

Result<JobLog> read_lines(const std::vector<std::string_view>& lines) {
  JobLog log;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    json line;
    if (const auto parsed = parse_json(lines[index], line); !parsed) return failure_of(parsed);
    if (index > 0 && line.contains("progress_crc32")) {
      // Its fields depend on each other, so damage that still parses has to be found too.
      if (++index == lines.size() || line.at("progress_crc32") != checksum_of(lines[index]))
        return fail("what it had gathered is damaged");
      saved::decode(json::parse(lines[index]), log.progress);
    } else if (const auto added = index == 0 ? read_start(line, log) : add_log_line(line, log); !added) {
      return failure_of(added);
    }
  }
  return log;
}

}  // namespace

void to_json(json& document, const JobSpec& spec) {
  document = {{"id", spec.id},
              {"owner", spec.owner},
              {"cards", spec.cards},
              {"label", spec.recording.label},
              {"tags", spec.recording.tags},
              {"params", spec.recording.params},
              {"require_marks", spec.recording.require_marks},
              {"throttle_threshold", spec.recording.throttle_threshold},
              {"health", spec.health}};
}

void from_json(const json& document, JobSpec& spec) {
  document.at("id").get_to(spec.id);
  document.at("owner").get_to(spec.owner);
  document.at("cards").get_to(spec.cards);
  document.at("label").get_to(spec.recording.label);
  document.at("tags").get_to(spec.recording.tags);
  document.at("require_marks").get_to(spec.recording.require_marks);
  document.at("throttle_threshold").get_to(spec.recording.throttle_threshold);
  ReadMembers{document}("health", spec.health);
  ReadMembers{document}("params", spec.recording.params);
  if (!(spec.recording.throttle_threshold >= 0 && spec.recording.throttle_threshold <= 1))
    throw std::out_of_range("the threshold is not a fraction");
}

std::string log_line(const JobStart& start) {
  return json_line({{"format", kJobLogFormat}, {"start", start}}) + '\n';
}

std::string log_line(const JobEvent& event) {
  return json_line({{"event", saved::encode(event)}}) + '\n';
}

std::string log_line(const std::map<int, ErrorCounts>& errors_at_start) {
  return json_line({{"errors", errors_at_start}}) + '\n';
}

std::string log_text(const JobLog& log) {
  const std::string progress = json_line(saved::encode(log.progress));
  return log_line(log.start) + log_line(log.errors_at_start) +
         json_line({{"progress_crc32", checksum_of(progress)}}) + '\n' + progress + '\n';
}

Result<JobLog> parse_job_log(std::string_view text) {
  std::vector<std::string_view> lines = split(text, '\n');
  lines.pop_back();
  if (lines.empty()) return fail("it has no whole line");
  try {
    return read_lines(lines);
  } catch (const std::exception& error) {
    return fail("{}", error.what());
  }
}

}  // namespace wattlap
