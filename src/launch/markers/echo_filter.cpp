#include "launch/markers/echo_filter.hpp"

namespace wattlap {
namespace {

constexpr Duration kEchoWithin = std::chrono::seconds(5);
/// Longer, since a slow reader of our output can hold a line up.
constexpr Duration kRememberedFor = std::chrono::seconds(60);
constexpr std::size_t kMostRemembered = 1'000'000;

}  // namespace

void EchoFilter::forget_first() {
  const Sighting first = order_.front();
  order_.pop_front();
  const auto waiting = waiting_.find(first.hash);
  if (waiting == waiting_.end()) return;
  // The same line has come since, and its place in the order is by the latest.
  if (waiting->second.latest > first.time && order_.size() + 1 < kMostRemembered) {
    order_.push_back({first.hash, waiting->second.latest});
    return;
  }
  forgotten_until_ = std::max(forgotten_until_, waiting->second.latest);
  waiting_.erase(waiting);
}

bool EchoFilter::is_echo(std::string_view line, bool in_log, const Arrival& arrival) {
  while (!order_.empty() &&
         (order_.size() >= kMostRemembered || arrival.latest - order_.front().time > kRememberedFor))
    forget_first();
  const std::size_t hash = std::hash<std::string_view>{}(line);
  const auto [entry, is_new] = waiting_.try_emplace(hash);
  Waiting& waiting = entry->second;
  const Instant twin_from = arrival.earliest - kEchoWithin;
  if (!is_new && waiting.in_log != in_log && waiting.latest >= twin_from) {
    if (--waiting.count == 0) waiting_.erase(entry);
    return true;
  }
  overflowed_ = overflowed_ || (forgotten_until_ != Instant{} && forgotten_until_ >= twin_from);
  const bool continues = waiting.in_log == in_log && waiting.latest >= arrival.latest - kRememberedFor;
  waiting = {continues ? waiting.count + 1 : 1, in_log, arrival.latest};
  if (is_new) order_.push_back({hash, arrival.latest});
  return false;
}

}  // namespace wattlap
