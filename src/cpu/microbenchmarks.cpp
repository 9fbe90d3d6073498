#include "cpu/microbenchmarks.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <random>

namespace wattlap {
namespace {

/// Steps between looks at the flag to stop: well under a millisecond's worth, save from memory.
constexpr std::size_t kStepsAtOnce = 16384;

struct alignas(64) CacheLine {
  std::size_t next = 0;
};

/// The compiler must take it that the value is used.
template <typename T>
void keep_alive(T& value) {
  asm volatile("" : "+m"(value));
}

void integer_steps() {
  std::array<std::uint64_t, 4> states{1, 2, 3, 4};
  keep_alive(states);
  for (std::size_t step = 0; step < kStepsAtOnce; ++step) {
#pragma GCC unroll 4
    for (std::uint64_t& state : states) state = (state ^ (state >> 7U)) * 0x2545F4914F6CDD1DU + step;
  }
  keep_alive(states);
}

/// Enough independent sums to fill the pipelines. They settle near 2, far from overflow and denormals.
[[gnu::always_inline]] inline void multiply_and_add() {
  using Four = double __attribute__((vector_size(32)));
  Four sums[8] = {};
  keep_alive(sums);
  for (std::size_t step = 0; step < kStepsAtOnce; ++step) {
#pragma GCC unroll 8
    for (Four& sum : sums) sum = sum * -0.9999 + 3.7;
  }
  keep_alive(sums);
}

#ifdef __x86_64__
[[gnu::target("avx2,fma")]] void wide_floating_point_steps() {
  multiply_and_add();
}
#endif

void floating_point_steps() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return wide_floating_point_steps();
#endif
  multiply_and_add();
}

/// In order, so that the loads overlap and the level's bandwidth is the limit.
void streaming_steps(const std::vector<CacheLine>& lines, std::size_t& at) {
  std::size_t sum = 0;
  std::size_t next = at;
  for (std::size_t step = 0; step < kStepsAtOnce; ++step) {
    sum += lines[next].next;
    if (++next == lines.size()) next = 0;
  }
  at = next;
  keep_alive(sum);
}

/// Each load waits for the last, so the core mostly stalls.
void chasing_steps(const std::vector<CacheLine>& lines, std::size_t& at) {
  for (std::size_t step = 0; step < kStepsAtOnce; ++step) at = lines[at].next;
  keep_alive(at);
}

/// Sattolo's shuffle, which leaves one cycle through every line.
void link_at_random(std::vector<CacheLine>& lines) {
  std::minstd_rand random(1);
  for (std::size_t index = 0; index < lines.size(); ++index) lines[index].next = index;
  for (std::size_t index = lines.size() - 1; index > 0; --index)
    std::swap(lines[index].next, lines[random() % index].next);
}

/// Half of a level, so that it fits there and not in the one above; for memory, four times the last.
std::size_t bytes_for(Stress stress, const Topology& topology, std::size_t threads) {
  const auto [l1, l2, l3] = topology.cache_bytes;
  const std::size_t threads_on_cache = std::max<std::size_t>(threads / topology.caches.size(), 1);
  const auto free_bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) / 8;
  switch (stress) {
    case Stress::l1:
      return l1 / 2;
    case Stress::l2:
      return l2 / 2;
    case Stress::l3:
      return std::max(l3 / 2 / threads_on_cache, 2 * l2);
    case Stress::memory:
    case Stress::memory_latency:
      return std::min(std::max(4 * l3 / threads_on_cache, 8 * l2), free_bytes / threads);
    default:
      return 0;
  }
}

bool pin_to(int cpu) {
  std::array<cpu_set_t, 8> mask{};
  CPU_SET_S(static_cast<std::size_t>(cpu), sizeof mask, mask.data());
  return sched_setaffinity(0, sizeof mask, mask.data()) == 0;
}

}  // namespace

StressRun::StressRun(const std::vector<PinnedStress>& plan, const Topology& topology)
    : ready_(std::ssize(plan)) {
  for (const PinnedStress& task : plan)
    threads_.emplace_back(&StressRun::work, this, task, bytes_for(task.stress, topology, plan.size()));
  ready_.wait();
}

StressRun::~StressRun() {
  stopping_ = true;
  for (std::thread& thread : threads_) thread.join();
}

void StressRun::work(PinnedStress task, std::size_t bytes) {
  // Pinned first, so that its memory comes from its own node.
  if (!pin_to(task.cpu)) failed_ = true;
  std::vector<CacheLine> lines;
  try {
    lines.resize(bytes / sizeof(CacheLine) + 1);
    if (task.stress == Stress::memory_latency) link_at_random(lines);
  } catch (const std::bad_alloc&) {
    failed_ = true;
  }
  ready_.count_down();
  for (std::size_t at = 0; !stopping_ && !failed_;) {
    if (task.stress == Stress::integer) {
      integer_steps();
    } else if (task.stress == Stress::floating_point) {
      floating_point_steps();
    } else {
      (task.stress == Stress::memory_latency ? chasing_steps : streaming_steps)(lines, at);
    }
  }
}

}  // namespace wattlap
