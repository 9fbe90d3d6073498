#pragma once

#include <optional>

#include "launch/subject.hpp"

namespace wattlap {

/// A round without a command: it lasts for a time, or until some process ends, whichever is first.
/// That process is only watched, and never signalled.
class Attachment final : public Subject {
 public:
  /// Fails if there is no such process.
  static Result<Attachment> to(std::optional<pid_t> pid);

  void limit_to(Duration duration) { deadline_ = Clock::now() + duration; }

  Instant watch(std::vector<pollfd>& watched) const override;
  void on_signal(const ReceivedSignal& signal) override;
  std::optional<Ending> ending() override;
  std::optional<pid_t> root() const override { return pid_; }

 private:
  std::optional<pid_t> pid_;
  Descriptor process_;
  Instant deadline_ = Instant::max();
  std::optional<int> stopped_by_;
};

}  // namespace wattlap
