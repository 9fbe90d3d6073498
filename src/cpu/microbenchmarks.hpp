// Loops that each stress one part of a CPU.
#pragma once

#include <atomic>
#include <latch>
#include <optional>
#include <string_view>
#include <thread>
#include <vector>

#include "cpu/topology.hpp"

namespace wattlap {

enum class Stress { integer, floating_point, l1, l2, l3, memory, memory_latency };

constexpr std::array<std::string_view, 7> kStressNames{"integer", "floating_point", "l1", "l2", "l3",
                                                       "memory",  "memory_latency"};

struct PinnedStress {
  int cpu = 0;
  Stress stress = Stress::integer;
};

/// Runs each loop on its CPU, from when it is made until it is destroyed.
class StressRun {
 public:
  /// Returns once every thread has its memory ready.
  StressRun(const std::vector<PinnedStress>& plan, const Topology& topology);
  StressRun(const StressRun&) = delete;
  StressRun& operator=(const StressRun&) = delete;
  ~StressRun();

  /// False if a thread could not be pinned, or got no memory.
  bool is_whole() const { return !failed_; }

 private:
  void work(PinnedStress task, std::size_t bytes);

  std::atomic<bool> stopping_ = false;
  std::atomic<bool> failed_ = false;
  std::latch ready_;
  std::vector<std::thread> threads_;
};

}  // namespace wattlap
