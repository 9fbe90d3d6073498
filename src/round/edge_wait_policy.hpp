#pragma once

#include <algorithm>
#include <optional>

#include "base/clock.hpp"
#include "device/readings.hpp"

namespace wattlap {

/// How long the command may be held for a counter read.
///
/// A hung source costs a round one query timeout. From then on nobody waits for it, unless it
/// answers again, and then only for about as long as that answer took.
class EdgeWaitPolicy {
 public:
  explicit EdgeWaitPolicy(Duration query_timeout) : query_timeout_(query_timeout) {}

  void note_timeout() { timed_out_ = true; }

  void note(const EdgeRead& edge) {
    last_answer_took_.reset();
    if (!edge.counters.empty()) last_answer_took_ = edge.span.length();
  }

  Duration limit() const {
    constexpr Duration kMargin = std::chrono::milliseconds(250);
    // The margin lets the read's own timeout come first, which tells more.
    if (!timed_out_) return query_timeout_ + kMargin;
    return last_answer_took_ ? std::min(query_timeout_, 2 * *last_answer_took_ + kMargin) : Duration::zero();
  }

 private:
  Duration query_timeout_;
  bool timed_out_ = false;
  std::optional<Duration> last_answer_took_;
};

}  // namespace wattlap
