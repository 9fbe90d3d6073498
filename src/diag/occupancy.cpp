#include "diag/occupancy.hpp"

#include <unistd.h>

#include "base/text.hpp"
#include "telemetry/feed.hpp"

namespace wattlap::diag {
namespace {

// An idle card shows a little of both: the driver keeps some memory for itself.
constexpr double kIdleBusyFraction = 0.10;
constexpr double kIdleVramFraction = 0.05;
constexpr std::size_t kMostUsersNamed = 4;

std::vector<std::string> other_users(const std::vector<ProcessUse>& processes) {
  std::vector<std::string> users;
  for (const ProcessUse& use : processes) {
    // ROCm lists a process on every card that it can see.
    if (use.pid == getpid() || use.vram_bytes == 0U) continue;
    users.push_back(use.name ? fmt::format("{} (pid {})", *use.name, use.pid)
                             : fmt::format("pid {}", use.pid));
  }
  if (const std::size_t count = users.size(); count > kMostUsersNamed) {
    users.resize(kMostUsersNamed);
    users.push_back(fmt::format("{} more", count - kMostUsersNamed));
  }
  return users;
}

Occupancy judge_use(const std::vector<ProcessUse>* processes, const CardSample& sample) {
  if (const auto users = processes ? other_users(*processes) : std::vector<std::string>(); !users.empty())
    return {false, {Grade::warn, "it is in use by " + join(users, ", ")}};
  // From inside a container the list can be empty while the card is at work.
  if (sample.gpu_busy_fraction > kIdleBusyFraction) {
    return {false,
            {Grade::warn, fmt::format("it is {:.0f}% busy, with a process that cannot be listed",
                                      100 * *sample.gpu_busy_fraction)}};
  }
  if (sample.vram_fraction > kIdleVramFraction) {
    return {false,
            {Grade::warn, fmt::format("{:.0f}% of its VRAM is held, by a process that cannot be listed",
                                      100 * *sample.vram_fraction)}};
  }
  if (processes) return {true, {Grade::pass, "no other process is using it"}};
  if (sample.gpu_busy_fraction && sample.vram_fraction)
    return {true, {Grade::skip, "its processes cannot be listed; it is idle, and its VRAM is free"}};
  return {false, {Grade::skip, "whether it is in use cannot be read"}};
}

}  // namespace

std::map<int, Occupancy> read_occupancy(const Bench& bench) {
  const Snapshot read = Feed::read_once(bench.source, {.sample = true, .processes = true}, bench.cancel);
  const Sample sample = read.sampled ? read.sample : Sample{};
  const Status& status = read.status;
  std::map<int, Occupancy> uses;
  for (const Card& card : bench.scope.cards) {
    CardSample own;
    for (const CardSample& each : sample.cards) {
      if (each.gpu == card.number()) own = each;
    }
    const auto listed = status.processes.find(card.number());
    uses[card.number()] = judge_use(listed == status.processes.end() ? nullptr : &listed->second, own);
    uses[card.number()].vram_fraction = own.vram_fraction;
  }
  return uses;
}

}  // namespace wattlap::diag
