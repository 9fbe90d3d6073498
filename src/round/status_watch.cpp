#include "round/status_watch.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "report/warnings.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kMostProcessesKept = 256;
/// The first look comes soon, so that a short job is seen at all.
constexpr int kLooksInFirstInterval = 16;
constexpr Duration kTimeForLastLook = std::chrono::milliseconds(300);

std::optional<std::int64_t> change_in(std::optional<std::uint64_t> from, std::optional<std::uint64_t> to) {
  if (!from || !to || *to < *from) return std::nullopt;
  return static_cast<std::int64_t>(*to - *from);
}

void note_process(const ProcessUse& use, std::vector<ProcessReport>& seen) {
  const ProcessReport process{use.pid, use.name, use.vram_bytes};
  const auto known = std::find_if(seen.begin(), seen.end(),
                                  [&](const ProcessReport& other) { return other.pid == use.pid; });
  if (known != seen.end()) {
    known->peak_vram_bytes = std::max(known->peak_vram_bytes, process.peak_vram_bytes);
    return;
  }
  seen.push_back(process);
  if (seen.size() <= kMostProcessesKept) return;
  seen.erase(std::min_element(seen.begin(), seen.end(), [](const auto& a, const auto& b) {
    return a.peak_vram_bytes < b.peak_vram_bytes;
  }));
}

void add_events(int gpu, const ErrorCounts& first, const ErrorCounts& last, Report& report) {
  EventsReport& events = report.per_gpu.at(gpu).events;
  events = {change_in(first.ecc_correctable, last.ecc_correctable),
            change_in(first.ecc_uncorrectable, last.ecc_uncorrectable),
            change_in(first.pcie_replays, last.pcie_replays), last.xids};
  const bool lost_count = (first.ecc_correctable && !events.ecc_correctable) ||
                          (first.ecc_uncorrectable && !events.ecc_uncorrectable) ||
                          (first.pcie_replays && !events.pcie_replays);
  if (lost_count && !has_warning(report, "source_failed")) {
    add_warning(report, "events_unread", gpu,
                "some error counts are null, because they were reset or not read at the end");
  }
  std::vector<std::string> faults;
  if (events.ecc_uncorrectable > 0)
    faults.push_back(counted(static_cast<std::size_t>(*events.ecc_uncorrectable), "uncorrectable ECC error"));
  if (events.xids && !events.xids->empty()) faults.push_back(fmt::format("XID {}", events.xids->front()));
  if (!faults.empty())
    add_warning(report, "hardware_errors", gpu,
                fmt::format("it reported {} during the round", join(faults, " and ")));
}

}  // namespace

StatusWatch::StatusWatch(Source& source, std::optional<Status> at_start)
    : source_(source),
      at_start_(std::move(at_start).value_or(Status{})),
      ticker_({source.status_interval() / kLooksInFirstInterval, source.status_interval(), false},
              [this](const PollFlag& cancel) { note_processes(source_.read_status(false, cancel)); }) {
  note_processes(at_start_);
}

void StatusWatch::on_boundary(const Boundary& boundary) {
  if (std::exchange(begun_, true) && boundary.phase) ticker_.restart_ticks();
}

void StatusWatch::begin_last_read() {
  ticker_.wind_down();
  last_read_ = std::async(std::launch::async, [this] {
    const Instant look_ends = Clock::now() + kTimeForLastLook;
    // A driver takes one read of this kind at a time. A tool's calls are slow, and go side by side.
    if (source_.is_direct()) ticker_.stop(look_ends);
    // With no count at the start there is no change to find.
    const Status status = at_start_.errors.empty() ? Status{} : source_.read_status(true, cancel_);
    ticker_.stop(look_ends);
    note_processes(status);
    const std::lock_guard lock(mutex_);
    at_end_ = status;
  });
}

void StatusWatch::finish(Instant deadline) {
  if (!last_read_.valid()) return;
  if (last_read_.wait_until(deadline) != std::future_status::ready) cancel_.raise();
  last_read_.get();
}

void StatusWatch::note_processes(const Status& status) {
  const std::lock_guard lock(mutex_);
  for (const auto& [gpu, processes] : status.processes) {
    std::vector<ProcessReport>& seen = processes_[gpu];
    for (const ProcessUse& use : processes) note_process(use, seen);
  }
}

void StatusWatch::add_to(Report& report) const {
  const std::lock_guard lock(mutex_);
  for (auto& [gpu, card] : report.per_gpu) {
    if (const auto seen = processes_.find(gpu); seen != processes_.end()) card.processes = seen->second;
    const auto first = at_start_.errors.find(gpu);
    if (!at_end_ || first == at_start_.errors.end()) continue;
    const auto last = at_end_->errors.find(gpu);
    add_events(gpu, first->second, last == at_end_->errors.end() ? ErrorCounts{} : last->second, report);
  }
}

}  // namespace wattlap
