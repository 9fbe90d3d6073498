#pragma once

#include <set>
#include <string>
#include <vector>

#include "launch/signals.hpp"
#include "launch/subject.hpp"

namespace wattlap {

/// The wrapped command.
///
/// It stays in our process group, with our streams and terminal, so that job control, pipelines and
/// Ctrl-C work just as they do without us.
class Command final : public Subject {
 public:
  Command();

  /// If it cannot be started, ending() gives 126 or 127 as a shell would, and this says why.
  Result<void> start(const std::vector<std::string>& arguments,
                     const std::vector<std::string>& added_variables, const SignalInbox& signals,
                     const std::function<void()>& in_child);

  pid_t pid() const { return pid_; }
  const std::set<pid_t>& inherited() const { return inherited_; }

  Instant watch(std::vector<pollfd>& watched) const override;
  void on_signal(const ReceivedSignal& signal) override;
  std::optional<Ending> ending() override;
  std::optional<pid_t> root() const override { return pid_; }

  /// After a signal to stop, ends what the command left running. After an ordinary exit that is left
  /// alone: a script may mean its server to stay up.
  void clean_up() override;

 private:
  enum class Suspension { by_terminal, by_us };

  void follow_suspension();
  void reap();
  /// The command's processes, less any daemon that left for a session of its own.
  std::vector<ProcessInfo> family() const;

  /// Children that we had before exec, such as the `tee` of a shell script. They are not the command's.
  std::set<pid_t> inherited_;
  GroupWitness witness_;
  pid_t pid_ = 0;
  std::optional<ExitStatus> status_;
  std::optional<int> asked_to_stop_by_;
  std::optional<Suspension> suspension_;  ///< Asked for, and not yet done.
};

}  // namespace wattlap
