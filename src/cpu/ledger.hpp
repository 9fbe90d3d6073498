#pragma once

#include <deque>

#include "cpu/sensor.hpp"
#include "round/observer.hpp"

namespace wattlap {

/// A sum over the windows, which is given only if every reading inside them had it.
class WindowSum {
 public:
  void add(std::optional<double> amount, double share) {
    if (amount) sum_ += *amount * share;
    whole_ = whole_ && amount;
  }
  Figure value() const { return whole_ ? Figure(sum_) : std::nullopt; }

 private:
  double sum_ = 0;
  bool whole_ = true;
};

struct CpuTally {
  static constexpr std::size_t kMostProcesses = 256;

  double covered_sec = 0;
  WindowSum package_j;
  WindowSum dram_j;
  std::uint64_t still_packages = UINT64_MAX;
  std::uint64_t still_drams = UINT64_MAX;
  WindowSum uncore_j;
  std::optional<std::vector<double>> cores_j = std::vector<double>();
  /// The smallest are folded into pid 0 when there are too many.
  std::optional<std::map<pid_t, ProcessEnergy>> processes = std::map<pid_t, ProcessEnergy>();

  void add(const CpuReading& reading, double share);
};

/// Sums CPU readings over a round's windows. It is pure, like the recorder.
///
/// A boundary can arrive well after its time, so readings wait here until it is known where they fall.
/// One that straddles an edge is split in proportion.
class CpuLedger {
 public:
  void add(CpuReading reading);
  void add(const Boundary& boundary);

  /// No boundary still to come lies much before `known`.
  void settle(Instant known);

  /// As if no further boundary came. Nothing if one came too late to be heeded.
  std::optional<CpuTally> tally() const;

 private:
  struct Window {
    Instant start;
    Instant end = Instant::max();
  };

  void book(const CpuReading& reading, CpuTally& tally) const;

  std::deque<CpuReading> waiting_;
  std::deque<Window> windows_;
  CpuTally tally_;
  Instant settled_until_;
  bool came_late_ = false;
};

}  // namespace wattlap
