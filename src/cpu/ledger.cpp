#include "cpu/ledger.hpp"

#include <algorithm>

namespace wattlap {
namespace {

/// Longer than a window's end is ever moved back. It bounds the memory when no card gives samples.
constexpr Duration kLongestWaitForBoundary = std::chrono::seconds(90);
/// A mark is dated a little before it arrives.
constexpr Duration kLongestBackdating = std::chrono::milliseconds(250);

void add_energy(const ProcessEnergy& from, double share, ProcessEnergy& to) {
  to.cpu_sec += from.cpu_sec * share;
  for (std::size_t part = 0; part < to.parts_j.size(); ++part)
    to.parts_j.at(part) += from.parts_j.at(part) * share;
}

void fold_smallest(std::map<pid_t, ProcessEnergy>& processes) {
  ProcessEnergy& others = processes[0];
  const auto smallest = std::min_element(
      std::next(processes.begin()), processes.end(),
      [](const auto& a, const auto& b) { return total_of(a.second.parts_j) < total_of(b.second.parts_j); });
  add_energy(smallest->second, 1, others);
  processes.erase(smallest);
}

}  // namespace

void CpuTally::add(const CpuReading& reading, double share) {
  covered_sec += reading.seconds() * share;
  package_j.add(reading.measured.package_j, share);
  dram_j.add(reading.measured.dram_j, share);
  still_packages &= reading.measured.still_packages;
  still_drams &= reading.measured.still_drams;
  uncore_j.add(reading.uncore_j, share);
  if (!reading.cores_j) cores_j.reset();
  if (cores_j) {
    cores_j->resize(reading.cores_j->size());
    for (std::size_t core = 0; core < cores_j->size(); ++core)
      (*cores_j)[core] += total_of((*reading.cores_j)[core]) * share;
  }
  if (!reading.processes) processes.reset();
  if (!processes) return;
  for (const ProcessEnergy& process : *reading.processes) {
    ProcessEnergy& sum = (*processes)[process.pid];
    sum.pid = process.pid;
    sum.name = process.name;
    add_energy(process, share, sum);
  }
  while (processes->size() > kMostProcesses) fold_smallest(*processes);
}

void CpuLedger::add(CpuReading reading) {
  const Instant now = reading.to;
  waiting_.push_back(std::move(reading));
  settle(now - kLongestWaitForBoundary);
}

void CpuLedger::add(const Boundary& boundary) {
  if (boundary.start_was_boot) {
    windows_.clear();
    tally_ = {};
  }
  const bool closes = !windows_.empty() && windows_.back().end == Instant::max();
  const bool opens = boundary.phase == Phase::measured;
  came_late_ = came_late_ || (closes && boundary.left < settled_until_) ||
               (opens && boundary.entered < settled_until_);
  if (closes) windows_.back().end = boundary.left;
  if (opens) windows_.push_back({boundary.entered});
}

void CpuLedger::book(const CpuReading& reading, CpuTally& tally) const {
  Duration inside{};
  for (auto window = windows_.begin(); window != windows_.end() && window->start < reading.to; ++window) {
    if (window->end > reading.from)
      inside += std::min(window->end, reading.to) - std::max(window->start, reading.from);
  }
  if (inside > Duration::zero()) tally.add(reading, to_seconds(inside) / reading.seconds());
}

void CpuLedger::settle(Instant known) {
  known -= kLongestBackdating;
  for (; !waiting_.empty() && waiting_.front().to <= known; waiting_.pop_front()) {
    book(waiting_.front(), tally_);
    settled_until_ = waiting_.front().to;
    while (!windows_.empty() && windows_.front().end <= settled_until_) windows_.pop_front();
  }
}

std::optional<CpuTally> CpuLedger::tally() const {
  CpuTally tally = tally_;
  for (const CpuReading& reading : waiting_) book(reading, tally);
  return came_late_ ? std::nullopt : std::optional(std::move(tally));
}

}  // namespace wattlap
