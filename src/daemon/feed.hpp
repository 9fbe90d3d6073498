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
    /// An `extra` sample is one of those between the usual ones, for the windows that are young.
    virtual void on_sample(const Result<void>& outcome, const Sample& sample, bool extra) = 0;
    /// `asked` is just before the read began. A read serves everyone who wanted one by then.
    virtual void on_edge(const EdgeRead& edge, Instant asked) = 0;
    virtual void on_status(const Status& status, bool with_errors, Instant asked) = 0;
  };

  Feed(Source& source, std::optional<Duration> interval, Duration query_timeout, Mailbox mailbox,
       Listener& listener);

  void want_sample();
  void note_window_opened();
  void want_edge() { edges_.restart_ticks(); }
  void want_errors();

  /// The processes are read only while someone keeps them.
  void want_processes(bool wanted) { processes_wanted_ = wanted; }

  /// How often the counters and the error counts come unasked.
  Duration counters_interval() const;
  Duration errors_interval() const { return errors_interval_; }

 private:
  void take_sample(const Result<void>& outcome, const Sample& sample, bool cut_short);
  void read_status(const PollFlag& cancel);

  Source& source_;
  Mailbox mailbox_;
  Listener& listener_;
  std::optional<Duration> interval_;
  std::atomic<Instant> sample_wanted_;
  std::atomic<Instant> window_opened_;
  Instant last_usual_sample_;
  Duration errors_interval_;
  std::atomic<bool> errors_wanted_ = true;
  std::atomic<bool> processes_wanted_ = false;
  Instant errors_read_;
  Sampler sampler_;
  Ticker edges_;
  Ticker statuses_;
};

}  // namespace wattlap
