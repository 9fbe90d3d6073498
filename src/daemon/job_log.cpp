#include "daemon/job_log.hpp"

#include "base/json_text.hpp"
#include "base/text.hpp"
#include "daemon/state_file.hpp"
#include "guardian/json.hpp"

namespace wattlap {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ClockReadings, boot_id, realtime_ns, monotonic_ns, boottime_ns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobStart, spec, clocks, source, addresses)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CounterWidth, bits, fastest_per_sec)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SlowReadings, power_cap_w, sclk_min_mhz, sclk_limit_mhz, vram_bytes,
                                   vram_fraction)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ErrorCounts, ecc_correctable, ecc_uncorrectable, pcie_replays)

namespace {

using nlohmann::json;

std::int64_t ns_of(Instant at) {
  return std::chrono::nanoseconds(at.time_since_epoch()).count();
}

Instant instant_in(const json& ns) {
  // The monotonic clock is never negative, and never went beyond the present of its own boot.
  constexpr std::int64_t kCenturyNs = 3'155'760'000'000'000'000;
  if (ns.get<std::int64_t>() < 0 || ns.get<std::int64_t>() > kCenturyNs)
    throw std::out_of_range("a time is out of range");
  return Instant(std::chrono::nanoseconds(ns.get<std::int64_t>()));
}

json counters_json(const Counters& counters) {
  json limited = json::object();
  for (std::size_t cause = 0; cause < kThrottleCauses.size(); ++cause) {
    if (counters.limited_ticks[cause])
      limited[std::string(kThrottleCauses[cause].name)] = *counters.limited_ticks[cause];
  }
  return {{"ticks", counters.ticks},           {"limited_ticks", limited},
          {"tick_width", counters.tick_width}, {"usual_ticks_per_sec", counters.usual_ticks_per_sec},
          {"step_ticks", counters.step_ticks}, {"energy_uj", counters.energy_uj}};
}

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

json edge_json(const EdgeRead& edge) {
  std::map<int, json> counters;
  for (const auto& [gpu, each] : edge.counters) counters[gpu] = counters_json(each);
  return {{"began_ns", ns_of(edge.span.began)},
          {"ended_ns", ns_of(edge.span.ended)},
          {"counters", counters},
          {"slow", edge.slow},
          {"error", edge.error}};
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

Result<void> add_log_line(const json& line, const std::string& path, JobLog& log) {
  if (log.whole_bytes == 0)
    return check_state_format(line, path).map([&] {
      line.at("start").get_to(log.start);
      instant_in(log.start.clocks.monotonic_ns);
    });
  if (line.contains("boundary")) {
    log.boundaries.push_back(boundary_in(line.at("boundary")));
  } else if (line.contains("errors")) {
    line.at("errors").get_to(log.errors_at_start);
  } else {
    std::optional<WindowNumber> window;
    ReadMembers{line}("window", window);
    if (window && *window < 0) return fail("a window's number is negative");
    for (const auto& [kind, amount] : line.at("work").get<std::map<std::string, double>>())
      log.work[window][kind] += amount;
  }
  return {};
}

}  // namespace

void to_json(json& document, const JobSpec& spec) {
  document = {{"id", spec.id},
              {"owner", spec.owner},
              {"cards", spec.cards},
              {"label", spec.label},
              {"tags", spec.tags},
              {"require_marks", spec.require_marks},
              {"throttle_threshold", spec.throttle_threshold},
              {"health", spec.health}};
}

void from_json(const json& document, JobSpec& spec) {
  document.at("id").get_to(spec.id);
  document.at("owner").get_to(spec.owner);
  document.at("cards").get_to(spec.cards);
  document.at("label").get_to(spec.label);
  document.at("tags").get_to(spec.tags);
  document.at("require_marks").get_to(spec.require_marks);
  document.at("throttle_threshold").get_to(spec.throttle_threshold);
  ReadMembers{document}("health", spec.health);
  if (!(spec.throttle_threshold >= 0 && spec.throttle_threshold <= 1))
    throw std::out_of_range("the threshold is not a fraction");
}

std::string log_line(const JobStart& start) {
  return json_line({{"format", kStateFormat}, {"start", start}}) + '\n';
}

std::string log_line(const Boundary& boundary) {
  const json entry{{"phase", name_of(*boundary.phase)},
                   {"left_ns", ns_of(boundary.left)},
                   {"entered_ns", ns_of(boundary.entered)},
                   {"name", boundary.window_name},
                   {"edge", boundary.edge ? edge_json(*boundary.edge) : json()},
                   {"start_was_boot", boundary.start_was_boot}};
  return json_line({{"boundary", entry}}) + '\n';
}

std::string log_line(WindowNumber window, const std::map<std::string, double>& added_work) {
  return json_line({{"work", added_work}, {"window", window}}) + '\n';
}

std::string log_line(const std::map<int, ErrorCounts>& errors_at_start) {
  return json_line({{"errors", errors_at_start}}) + '\n';
}

Result<JobLog> parse_job_log(std::string_view text, const std::string& path) {
  JobLog log;
  try {
    for (std::size_t end = 0; (end = text.find('\n', log.whole_bytes)) != std::string_view::npos;
         log.whole_bytes = end + 1) {
      json line;
      const auto added = parse_json(text.substr(log.whole_bytes, end - log.whole_bytes), line).and_then([&] {
        return add_log_line(line, path, log);
      });
      if (!added) return failure_of(added);
    }
  } catch (const std::exception& error) {
    return fail("{}", error.what());
  }
  if (log.whole_bytes == 0) return fail("it has no whole line");
  return log;
}

}  // namespace wattlap
