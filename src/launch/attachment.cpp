#include "launch/attachment.hpp"

#include <algorithm>

namespace wattlap {
namespace {

constexpr Duration kPollStepWithoutPidfd = std::chrono::milliseconds(20);

}  // namespace

Result<Attachment> Attachment::to(std::optional<pid_t> pid) {
  Attachment attachment;
  if (!pid) return attachment;
  attachment.pid_ = pid;
  attachment.process_ = watch_process(*pid);
  if (!is_running(*pid)) return fail("--pid: no process {} is running", *pid);
  return attachment;
}

Instant Attachment::watch(std::vector<pollfd>& watched) const {
  if (process_) watched.push_back({process_.get(), POLLIN, 0});
  return pid_ && !process_ ? std::min(deadline_, Clock::now() + kPollStepWithoutPidfd) : deadline_;
}

void Attachment::on_signal(const ReceivedSignal& signal) {
  if (signal.number == SIGTSTP) suspend_self();
  if (signal.ends_round) stopped_by_ = signal.number;
}

std::optional<Ending> Attachment::ending() {
  const bool process_ended =
      pid_ && (process_ ? wait_readable(process_.get(), Instant{}) : !is_running(*pid_));
  if (!stopped_by_ && !process_ended && Clock::now() < deadline_) return std::nullopt;
  return Ending{.signal = stopped_by_};
}

}  // namespace wattlap
