#include "launch/markers/output_watch.hpp"

#include <algorithm>
#include <deque>
#include <mutex>

#include "base/environment.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"
#include "report/warnings.hpp"

namespace wattlap {
namespace {

/// A count of this name is no work. Not every client prints it.
constexpr std::string_view kFailedRequests = "failed_requests";

using Kind = Pattern::Kind;

constexpr Duration kLogLookInterval = std::chrono::milliseconds(10);
constexpr Duration kEchoWithin = std::chrono::seconds(5);
constexpr std::size_t kMostEchoesAwaited = 256;

/// "1,342" is a count; "1,5" is not.
std::optional<double> caught_number(std::string text) {
  const auto groups = split(std::string_view(text).substr(0, text.find('.')), ',');
  if (std::all_of(groups.begin() + 1, groups.end(), [](std::string_view group) { return group.size() == 3; }))
    std::erase(text, ',');
  const auto number = parse_number(trim(text));
  return number >= 0.0 && number < 1e18 ? number : std::nullopt;
}

}  // namespace

bool MarkerOptions::has_marker_for(std::string_view phase) const {
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](const Pattern& each) { return each.kind == Kind::phase && each.name == phase; });
}

bool MarkerOptions::has_markers() const {
  return std::any_of(kPhaseNames.begin(), kPhaseNames.end(),
                     [&](std::string_view phase) { return has_marker_for(phase); });
}

bool MarkerOptions::trims() const {
  return has_marker_for("measured") &&
         (work_file || std::any_of(patterns.begin(), patterns.end(),
                                   [](const Pattern& each) { return each.kind == Kind::duration; }));
}

/// What the lines have shown so far. The relays' threads and the logs' all come here.
struct OutputWatch::Findings {
  struct Sighting {
    std::string line;
    bool in_log = false;
    Instant time;
  };

  MarkerOptions options;
  Recording* recording = nullptr;
  std::mutex mutex;
  ClientResults results;
  std::set<std::string> matched;  ///< Phases and kinds of work.
  std::set<std::string> not_counts;
  std::vector<Warning> warnings;
  std::optional<Instant> window_due;
  std::vector<Ticket> windows;  ///< The latest few that markers opened.
  bool moved_phase = false;
  std::deque<Sighting> recent;

  void warn_once(std::string code, std::string message) {
    const auto same = [&](const Warning& warning) { return warning.code == code; };
    if (std::none_of(warnings.begin(), warnings.end(), same))
      warnings.push_back({std::move(code), {}, std::move(message)});
  }

  /// With `tee`, one line comes both through the output and through a log.
  bool is_echo(std::string_view line, bool in_log) {
    const Instant now = Clock::now();
    while (!recent.empty() && (recent.size() > kMostEchoesAwaited || now - recent.front().time > kEchoWithin))
      recent.pop_front();
    const auto twin = std::find_if(recent.begin(), recent.end(), [&](const Sighting& seen) {
      return seen.in_log != in_log && seen.line == line;
    });
    const bool found = twin != recent.end();
    if (found) recent.erase(twin);
    if (!found) recent.push_back({std::string(line), in_log, now});
    return found;
  }

  void on_line(std::string_view line, bool in_log) {
    const std::lock_guard lock(mutex);
    if (!options.logs.empty() && is_echo(line, in_log)) return;
    std::optional<Phase> phase;
    for (const Pattern& pattern : options.patterns) {
      const auto caught = pattern.match(line);
      if (!caught) continue;
      matched.insert(pattern.name);
      // Of two markers that match one line, the last given counts, so that a user's beats a preset's.
      if (pattern.kind == Kind::phase) phase = *parse_phase(pattern.name);
      if (pattern.kind != Kind::phase) take_figure(pattern, *caught);
    }
    if (phase == Phase::measured && options.start_delay > Duration::zero()) {
      if (!window_due) window_due = Clock::now() + options.start_delay;
    } else if (phase) {
      enter(*phase);
    }
  }

  void take_figure(const Pattern& pattern, std::vector<std::string> caught) {
    const auto number =
        caught.empty() ? 1.0 : caught_number(pattern.kind == Kind::latency ? caught.back() : caught.front());
    if (pattern.kind == Kind::work && !number) not_counts.insert(pattern.name);
    if (!number) return;
    if (pattern.kind == Kind::work)
      (pattern.name == kFailedRequests ? results.failed_requests : results.work[pattern.name]) += *number;
    if (pattern.kind == Kind::latency && caught.size() > 1) {
      caught.pop_back();
      std::string name = to_lower(first_characters(join(caught, "_"), 100));
      std::replace(name.begin(), name.end(), ' ', '_');
      results.note_latency(name, *number);
    }
    if (pattern.kind == Kind::duration && !caught.empty() && *number < 1e9) take_duration(*number);
  }

  /// With no window of a marker's to trim, the durations' sum is still compared with what was measured.
  void take_duration(double seconds) {
    if (results.durations_sec.empty()) results.durations_sec = {0};
    results.durations_sec.front() += seconds;
    if (recording != nullptr && !windows.empty())
      recording->set_duration(windows.back(), from_seconds(seconds));
  }

  /// A marker for the present phase does nothing: several ranks, or several lines, may announce one start.
  void enter(Phase phase) {
    window_due.reset();
    if (recording == nullptr || (recording->phase() == phase && recording->marked())) return;
    if (recording->is_backed_up()) {
      warn_once("marker_flood", "markers came faster than the counters could be read, and some were dropped");
      return;
    }
    const Ticket ticket = recording->enter(phase, std::nullopt, false).ticket;
    moved_phase = true;
    if (phase != Phase::measured) return;
    if (windows.size() == kMostWindowsListed) windows.erase(windows.begin());
    windows.push_back(ticket);
  }

  void on_log_change(LogFollower::Change change) {
    const std::lock_guard lock(mutex);
    if (recording == nullptr || !options.has_marker_for("measured")) return;
    if (change == LogFollower::Change::further_log) {
      enter(Phase::boot);
    } else if (recording->phase() == Phase::measured) {
      warn_once("log_restarted",
                "a log was truncated or replaced inside a window; if its server booted again, that boot is "
                "counted");
    }
  }

  void on_tick() {
    const std::lock_guard lock(mutex);
    if (window_due && Clock::now() >= *window_due) enter(Phase::measured);
  }

  void take_result_file(const Result<ClientResults>& saved) {
    if (!saved) {
      warn_once("work_file_unread", "no work was taken from " + saved.error().message);
      return;
    }
    // vLLM overwrites its file, and the last run's tokens must not stand against the energy of them all.
    if (!saved->durations_sec.empty() && saved->durations_sec.size() < windows.size()) {
      warn_once("work_file_unread",
                fmt::format("no work was taken from {}: it holds {} for {}", *options.work_file,
                            counted(saved->durations_sec.size(), "run"), counted(windows.size(), "window")));
      return;
    }
    // The file has the same counts as the output, and more digits.
    for (const auto& [kind, amount] : saved->work) results.work[kind] = amount;
    for (const auto& [name, ms] : saved->latency_ms) results.latency_ms[name] = ms;
    results.failed_requests = std::max(results.failed_requests, saved->failed_requests);
    const bool trims = recording != nullptr && results.durations_sec.empty() &&
                       saved->durations_sec.size() == windows.size();
    for (std::size_t index = 0; trims && index < windows.size(); ++index)
      recording->set_duration(windows[index], from_seconds(saved->durations_sec[index]));
    if (windows.empty()) results.durations_sec = saved->durations_sec;
  }
};

OutputWatch::OutputWatch(const MarkerOptions& options, Recording* recording, bool has_command)
    : options_(options), findings_(new Findings{options, recording}) {
  if (options.work_file && recording != nullptr) result_file_.emplace(*options.work_file);
  if (options.patterns.empty()) return;
  const auto scanner = [&](bool in_log) {
    return LineScanner(options.patterns, [findings = findings_, in_log](std::string_view line) {
      findings->on_line(line, in_log);
    });
  };
  if (has_command) relays_ = Relay::for_standard_streams(scanner(false));
  if (recording == nullptr) return;
  if (!options.logs.empty())
    logs_.emplace(options.logs, scanner(true), std::bind_front(&Findings::on_log_change, findings_));
}

OutputWatch::~OutputWatch() {
  ticker_.reset();
  const std::lock_guard lock(findings_->mutex);
  findings_->recording = nullptr;
}

std::vector<std::string> OutputWatch::added_variables() const {
  // Python holds back what it prints to a pipe or a file, and the clients never flush.
  if (!options_.has_markers() || variable("PYTHONUNBUFFERED")) return {};
  return {"PYTHONUNBUFFERED=1"};
}

void OutputWatch::connect_child() const {
  for (const auto& relay : relays_) relay->connect_child();
}

void OutputWatch::start() {
  for (const auto& relay : relays_) relay->start();
  if (!logs_ && options_.start_delay == Duration::zero()) return;
  const Duration interval = logs_ ? kLogLookInterval : kLogLookInterval / 2;
  ticker_.emplace(Ticker::Pace{interval, interval}, [this](const PollFlag& /*cancel*/) {
    if (logs_) logs_->poll();
    findings_->on_tick();
  });
}

bool OutputWatch::drain(std::vector<pollfd>& watched) {
  bool drained = true;
  for (const auto& relay : relays_) {
    relay->finish();
    if (relay->done().raised()) continue;
    drained = false;
    watched.push_back({relay->done().fd(), POLLIN, 0});
  }
  return drained;
}

void OutputWatch::finish() {
  ticker_.reset();
  if (logs_) logs_->poll(true);
  const auto saved = result_file_ ? std::optional(result_file_->read()) : std::nullopt;
  const std::lock_guard lock(findings_->mutex);
  if (saved) findings_->take_result_file(*saved);
  findings_->recording = nullptr;
}

ClientResults OutputWatch::results() const {
  const std::lock_guard lock(findings_->mutex);
  ClientResults results = findings_->results;
  for (const std::string& kind : findings_->not_counts) results.work.erase(kind);
  if (!findings_->windows.empty()) results.durations_sec.clear();
  return results;
}

bool OutputWatch::moved_phase() const {
  const std::lock_guard lock(findings_->mutex);
  return findings_->moved_phase;
}

void OutputWatch::add_warnings(Report& report) const {
  const std::lock_guard lock(findings_->mutex);
  report.warnings.insert(report.warnings.end(), findings_->warnings.begin(), findings_->warnings.end());
  std::set<std::string> told;
  for (const Pattern& pattern : options_.patterns) {
    // A benchmark need not warm up or be evaluated, and those phases decide no figure.
    const bool missed =
        (pattern.name == "measured" || pattern.name == "finished" || !options_.has_marker_for("measured")) &&
        !findings_->matched.contains(pattern.name);
    if (pattern.kind == Kind::phase && missed && told.insert(pattern.name).second) {
      add_warning(report, "marker_unmatched", {},
                  fmt::format("the marker for {} never matched: {}", pattern.name, pattern.text));
    }
    if (pattern.kind == Kind::work && pattern.name != kFailedRequests &&
        !report.work.contains(pattern.name) && told.insert(pattern.name).second) {
      add_warning(report, "work_unmatched", {},
                  fmt::format("no count of {} was found by: {}", pattern.name, pattern.text));
    }
  }
  if (const double failed = findings_->results.failed_requests; failed > 0)
    add_warning(report, "failed_requests", {},
                fmt::format("the client says that {} requests failed", failed));
}

}  // namespace wattlap
