#include "round/status_tally.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "report/warnings.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kMostProcessesKept = 256;

std::optional<std::int64_t> change_in(std::optional<std::uint64_t> from, std::optional<std::uint64_t> to) {
  if (!from || !to || *to < *from) return std::nullopt;
  return static_cast<std::int64_t>(*to - *from);
}

/// Keeps each process at its peak, and the largest few.
template <typename Process, typename Bytes>
void note_peak(const Process& process, Bytes Process::*bytes, std::vector<Process>& seen) {
  const auto known =
      std::find_if(seen.begin(), seen.end(), [&](const Process& other) { return other.pid == process.pid; });
  if (known != seen.end()) {
    (*known).*bytes = std::max((*known).*bytes, process.*bytes);
    return;
  }
  seen.push_back(process);
  if (seen.size() <= kMostProcessesKept) return;
  seen.erase(std::min_element(seen.begin(), seen.end(),
                              [&](const auto& a, const auto& b) { return a.*bytes < b.*bytes; }));
}

std::optional<std::vector<int>> xids_between(const ErrorCounts& first, const ErrorCounts& last) {
  if (!last.xids) return std::nullopt;
  const auto count = static_cast<std::ptrdiff_t>(
      std::min<std::uint64_t>(last.xids_total - first.xids_total, last.xids->size()));
  return std::vector(last.xids->end() - count, last.xids->end());
}

void add_events(int gpu, const ErrorCounts& first, const ErrorCounts& last, Report& report) {
  EventsReport& events = report.per_gpu.at(gpu).events;
  events = {change_in(first.ecc_correctable, last.ecc_correctable),
            change_in(first.ecc_uncorrectable, last.ecc_uncorrectable),
            change_in(first.pcie_replays, last.pcie_replays), xids_between(first, last)};
  const bool lost_count = (first.ecc_correctable && !events.ecc_correctable) ||
                          (first.ecc_uncorrectable && !events.ecc_uncorrectable) ||
                          (first.pcie_replays && !events.pcie_replays);
  if (lost_count && !has_warning(report, Warn::source_failed)) {
    add_warning(report, Warn::events_unread, gpu,
                "some error counts are null, because they were reset or not read at the end");
  }
  std::vector<std::string> faults;
  if (events.ecc_uncorrectable > 0)
    faults.push_back(counted(static_cast<std::size_t>(*events.ecc_uncorrectable), "uncorrectable ECC error"));
  if (events.xids && !events.xids->empty()) faults.push_back(fmt::format("XID {}", events.xids->front()));
  if (!faults.empty())
    add_warning(report, Warn::hardware_errors, gpu,
                fmt::format("it reported {} during the round", join(faults, " and ")));
}

}  // namespace

void StatusTally::begin(Status status) {
  note_processes(status);
  at_start_ = std::move(status);
}

void StatusTally::end(Status status) {
  note_processes(status);
  at_end_ = std::move(status);
}

void StatusTally::note_processes(const Status& status) {
  for (const auto& [gpu, processes] : status.processes) {
    std::vector<ProcessReport>& seen = processes_[gpu];
    for (const ProcessUse& use : processes) {
      note_peak(ProcessReport{use.pid, use.name, use.vram_bytes}, &ProcessReport::peak_vram_bytes, seen);
      note_peak(CardUser{use.pid, static_cast<double>(use.vram_bytes.value_or(0)), lineage_.of(use.pid)},
                &CardUser::vram_bytes, (measuring_ ? in_windows_ : outside_windows_)[gpu]);
    }
  }
}

CardUsers StatusTally::holders() const {
  CardUsers holders = in_windows_;
  holders.insert(outside_windows_.begin(), outside_windows_.end());
  return holders;
}

void StatusTally::add_to(Report& report) const {
  for (auto& [gpu, card] : report.per_gpu) {
    if (const auto seen = processes_.find(gpu); seen != processes_.end()) card.processes = seen->second;
    const auto first = at_start_.errors.find(gpu);
    if (!at_end_ || first == at_start_.errors.end()) continue;
    const auto last = at_end_->errors.find(gpu);
    add_events(gpu, first->second, last == at_end_->errors.end() ? ErrorCounts{} : last->second, report);
  }
}

}  // namespace wattlap
