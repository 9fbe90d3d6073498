#include "launch/markers/line_reader.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "report/warnings.hpp"

namespace wattlap {
namespace {

using Kind = Pattern::Kind;

/// A count of this name is no work. Not every client prints it.
constexpr std::string_view kFailedRequests = "failed_requests";

/// So many markers are waiting for their counters that more would only take up memory.
bool is_backed_up(const RoundState& round) {
  constexpr std::uint64_t kMostWaiting = 200;
  return round.sequencer().boundaries_waiting() > kMostWaiting;
}

}  // namespace

void LineReader::on_line(std::string_view line, bool in_log, const Arrival& arrival) {
  const std::lock_guard lock(mutex_);
  if (!options_.logs.empty() && echoes_.is_echo(line, in_log, arrival)) return;
  PhaseChange change{
      .at = arrival.latest, .late = arrival.latest - arrival.earliest, .origin = Origin::output};
  for (const Pattern& pattern : options_.patterns) {
    const auto caught = pattern.match(line);
    if (!caught) continue;
    matched_.insert(pattern.name);
    if (pattern.kind != Kind::phase) {
      take_figure(pattern, *caught, change.counts);
      continue;
    }
    // Of two markers that match one line, the last given counts, so that a user's beats a preset's.
    change.phase = *parse_phase(pattern.name);
    change.window_name = pattern.window_name_in(line);
    if (pattern.window_name) windows_named_.insert(*pattern.window_name);
  }
  if (!change.phase) {
    count(change.counts);
  } else if (change.phase == Phase::measured && options_.start_delay > Duration::zero()) {
    change.at += options_.start_delay;
    if (!delayed_) delayed_ = {change, arrival};
  } else {
    enter(std::move(change), arrival);
  }
}

void LineReader::take_figure(const Pattern& pattern, std::vector<std::string> caught, Counts& counts) {
  const auto number =
      caught.empty() ? 1.0 : caught_number(pattern.kind == Kind::latency ? caught.back() : caught.front());
  // A sum that lacks one of its terms is no count.
  if (pattern.kind == Kind::work && !number && not_counts_.insert(pattern.name).second &&
      recording_ != nullptr)
    recording_->with_state([&](RoundState& round) { round.ledger().forget(Origin::output, pattern.name); });
  if (!number || not_counts_.contains(pattern.name)) return;
  if (pattern.kind == Kind::work)
    (pattern.name == kFailedRequests ? failed_requests_ : counts.work[pattern.name]) += *number;
  if (pattern.kind == Kind::latency && caught.size() > 1) {
    caught.pop_back();
    std::string name = to_lower(first_characters(join(caught, "_"), 100));
    std::replace(name.begin(), name.end(), ' ', '_');
    counts.note_latency(name, *number);
  }
  if (pattern.kind == Kind::duration && !caught.empty() && *number < 1e9) take_duration(*number);
}

void LineReader::take_duration(double seconds) {
  if (recording_ == nullptr) return;
  recording_->with_state([&](RoundState& round) {
    const auto window = round.phases().window_of_count();
    if (!window) return;
    printed_duration_ = true;
    if (windows_by_markers_ > 0) {
      round.set_duration(*window, from_seconds(seconds));
    } else {
      untrimmed_sec_ = untrimmed_sec_.value_or(0) + seconds;
    }
  });
}

void LineReader::count(const Counts& counts) {
  if (counts.work.empty() && counts.latency_ms.empty()) return;
  if (recording_ != nullptr) {
    recording_->with_state([&](RoundState& round) { round.add_counts(Origin::output, counts); });
  } else if (!own_phase_ || own_phase_ == Phase::measured || own_phase_ == Phase::finished) {
    untaken_ += counts;
  }
}

void LineReader::enter(PhaseChange change, const Arrival& arrival) {
  delayed_.reset();
  const bool opens = change.phase == Phase::measured;
  if (recording_ == nullptr) {
    if (opens) own_phase_ = change.phase;
    count(change.counts);
    own_phase_ = change.phase;
    return;
  }
  if (const auto restarted = std::exchange(log_restarted_, std::nullopt);
      restarted && opens && is_measuring())
    add_gap(*restarted, change.at, Warn::log_restarted,
            "a log began anew inside a window, and its server booted again");
  // Several ranks, or several lines, may announce one start.
  const bool is_repeat = recording_->marked() && recording_->with_state([&](const RoundState& round) {
    return round.phases().phase() == change.phase &&
           (!change.window_name || change.window_name == round.window_name());
  });
  if (is_repeat || recording_->with_state(is_backed_up)) {
    if (!is_repeat)
      add_gap({}, Instant::max(), Warn::marker_flood,
              "markers came faster than the counters could be read, and some were dropped");
    count(change.counts);
    return;
  }
  // Both of a window's markers in one piece of output were held back somewhere.
  if (is_measuring() && arrival.latest == window_seen_)
    change.late = std::max(change.late, arrival.latest - arrival.piece_before);
  recording_->with_state([&](RoundState& round) { round.enter(change); });
  moved_phase_ = true;
  if (!opens) return;
  opened_after_finished_ = windows_by_markers_ == 0 && matched_.contains("finished");
  ++windows_by_markers_;
  window_seen_ = arrival.latest;
}

void LineReader::add_gap(Instant from, Instant to, Warn code, std::string_view why) {
  recording_->with_state([&](RoundState& round) { round.add_gap({from, to, make_warning(code, {}, why)}); });
}

void LineReader::on_log_change(LogFollower::Change change) {
  const std::lock_guard lock(mutex_);
  if (recording_ == nullptr) return;
  const Instant now = Clock::now();
  if (change == LogFollower::Change::log_unread) {
    if (!std::exchange(log_unread_, true) && options_.has(Kind::phase))
      add_gap(now, Instant::max(), Warn::log_unread, "a log could not be opened, so its markers were missed");
  } else if (change == LogFollower::Change::log_restarted) {
    // It may only have been rotated. A new marker for the open window will show that it was not.
    if (is_measuring() && !log_restarted_) log_restarted_ = now;
  } else if (options_.has_marker_for("measured")) {
    enter({.phase = Phase::boot, .at = now}, {now, now, now});
  }
}

void LineReader::on_tick() {
  const std::lock_guard lock(mutex_);
  if (!delayed_ || Clock::now() < delayed_->first.at) return;
  const auto [change, arrival] = *delayed_;
  enter(change, arrival);
}

void LineReader::take_result_file(const Result<ClientResults>& saved) {
  const std::lock_guard lock(mutex_);
  if (!saved) {
    why_file_unread_ = saved.error().message;
    return;
  }
  const auto& runs = saved->runs;
  // vLLM overwrites its file, and the energy of all runs must not be divided by the last run's tokens.
  if (runs.front().duration_sec && std::ssize(runs) < windows_by_markers_) {
    why_file_unread_ = fmt::format("{}: it holds {} for {}", *options_.work_file, counted(runs.size(), "run"),
                                   counted(static_cast<std::size_t>(windows_by_markers_), "window"));
    return;
  }
  failed_requests_ = std::max(failed_requests_, saved->failed_requests);
  recording_->with_state([&](RoundState& round) {
    const bool one_for_each = std::ssize(runs) == round.phases().windows_opened();
    const bool trims = one_for_each && windows_by_markers_ > 0;
    if (!trims && runs.front().duration_sec) untrimmed_sec_ = 0;
    for (WindowNumber window = 0; const ClientRun& run : runs) {
      one_for_each ? round.ledger().add(Origin::result_file, window, run.counts)
                   : round.ledger().add_total(Origin::result_file, run.counts);
      if (run.duration_sec && !trims) untrimmed_sec_ = untrimmed_sec_.value_or(0) + *run.duration_sec;
      if (run.duration_sec && trims && !printed_duration_)
        round.set_duration(window, from_seconds(*run.duration_sec));
      ++window;
    }
  });
}

void LineReader::finish(bool ended_well) {
  const std::lock_guard lock(mutex_);
  never_closed_ = ended_well && is_measuring() && options_.has_marker_for("finished") &&
                  !matched_.contains("finished") && (windows_by_markers_ > 0 || !recording_->marked());
  if (never_closed_) {
    add_gap(window_seen_, Instant::max(), Warn::marker_unmatched,
            "the marker for finished never matched, so the window's end is not known; for a line that need "
            "not come, "
            "use '--on eval=REGEX'");
  }
  if (ended_well && is_measuring() && opened_after_finished_) {
    add_gap({}, Instant::max(), Warn::marker_late,
            "the marker for measured came after the one for finished; have the benchmark flush its output "
            "(as with 'stdbuf -oL')");
  }
  recording_ = nullptr;
}

Counts LineReader::take_counts() {
  const std::lock_guard lock(mutex_);
  return std::exchange(untaken_, {});
}

bool LineReader::moved_phase() const {
  const std::lock_guard lock(mutex_);
  return moved_phase_;
}

std::vector<Warning> LineReader::work_caveats(double measured_sec) const {
  constexpr double kRoundingSec = 0.01;
  const std::lock_guard lock(mutex_);
  std::vector<Warning> caveats;
  if (untrimmed_sec_ && measured_sec > 0 &&
      std::abs(measured_sec - *untrimmed_sec_) > tolerance::kTime * *untrimmed_sec_ + kRoundingSec) {
    caveats.push_back(
        make_warning(Warn::length_mismatch, {},
                     fmt::format("the windows lasted {:.2f} s, but the benchmark reports {:.2f} s; with a "
                                 "marker for the start of each run, or --preset, they are trimmed",
                                 measured_sec, *untrimmed_sec_)));
  }
  for (const Pattern& pattern : options_.patterns) {
    // Its work may have been done in another's window.
    if (pattern.window_name && windows_by_markers_ > 0 && !windows_named_.contains(*pattern.window_name)) {
      caveats.push_back(make_warning(
          Warn::marker_unmatched, {},
          fmt::format("the marker for the window {} never matched: {}", *pattern.window_name, pattern.text)));
    }
  }
  if (log_unread_ && options_.has(Kind::work))
    caveats.push_back(
        make_warning(Warn::log_unread, {}, "a log could not be opened, so its counts were missed"));
  if (echoes_.overflowed() && options_.has(Kind::work)) {
    caveats.push_back(make_warning(
        Warn::work_unplaced, {}, "lines came too far apart through the output and a log to be counted once"));
  }
  return caveats;
}

void LineReader::add_warnings(Report& report) const {
  const std::lock_guard lock(mutex_);
  if (why_file_unread_)
    add_warning(report, Warn::work_file_unread, {}, "no work was taken from " + *why_file_unread_);
  std::set<std::string> told;
  if (never_closed_ && has_warning(report, Warn::marker_unmatched)) told.insert("finished");
  for (const Pattern& pattern : options_.patterns) {
    // A benchmark need not warm up or be evaluated, and those phases decide no figure.
    const bool missed =
        (pattern.name == "measured" || pattern.name == "finished" || !options_.has_marker_for("measured")) &&
        !matched_.contains(pattern.name);
    if (pattern.kind == Kind::phase && missed && told.insert(pattern.name).second) {
      add_warning(report, Warn::marker_unmatched, {},
                  fmt::format("the marker for {} never matched: {}", pattern.name, pattern.text));
    }
    if (pattern.kind == Kind::work && pattern.name != kFailedRequests &&
        !report.work.contains(pattern.name) && told.insert(pattern.name).second) {
      const bool only_outside = matched_.contains(pattern.name) && !not_counts_.contains(pattern.name);
      add_warning(report, Warn::work_unmatched, {},
                  fmt::format("no count of {} was found {}by: {}", pattern.name,
                              only_outside ? "in a window, or just after one, " : "", pattern.text));
    }
  }
}

void LineReader::add_failed_requests(Report& report) const {
  const std::lock_guard lock(mutex_);
  if (failed_requests_ > 0)
    add_warning(report, Warn::failed_requests, {},
                fmt::format("the client says that {} requests failed", failed_requests_));
}

}  // namespace wattlap
