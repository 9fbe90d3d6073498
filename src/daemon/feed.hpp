#pragma once

#include "daemon/mailbox.hpp"
#include "round/sampler.hpp"

namespace wattlap {

/// All of the daemon's reads. Each kind has a thread, and its results arrive on the main one.
class Feed {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void on_sample(const Result<void>& outcome, const Sample& sample) = 0;
    /// `asked` is just before the read began. A read serves everyone who wanted one by then.
    virtual void on_edge(const EdgeRead& edge, Instant asked) = 0;
    virtual void on_status(const Status& status, bool with_errors, Instant asked) = 0;
  };

  Feed(Source& source, Duration interval, Duration query_timeout, Mailbox mailbox, Listener& listener);

  void want_sample() { sampler_.restart_ticks(); }
  void want_edge() { edges_.restart_ticks(); }
  void want_errors();

  /// The processes are read only while someone keeps them.
  void want_processes(bool wanted) { processes_wanted_ = wanted; }

  /// How often the counters and the error counts come unasked.
  Duration counters_interval() const { return counters_interval_; }
  Duration errors_interval() const { return errors_interval_; }

 private:
  void read_status(const PollFlag& cancel);

  Source& source_;
  Mailbox mailbox_;
  Listener& listener_;
  bool counters_come_with_samples_;
  Duration counters_interval_;
  Duration errors_interval_;
  std::atomic<bool> errors_wanted_ = true;
  std::atomic<bool> processes_wanted_ = false;
  Instant errors_read_;
  Sampler sampler_;
  Ticker edges_;
  Ticker statuses_;
};

}  // namespace wattlap
