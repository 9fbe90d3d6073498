#pragma once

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
                     const std::vector<std::string>& added_variables, const SignalInbox& signals);

  Instant watch(std::vector<pollfd>& watched) const override;
  void on_signal(const ReceivedSignal& signal) override;
  std::optional<Ending> ending() override;

  /// After a signal to stop, ends what the command left running. After an ordinary exit that is left
  /// alone: a script may mean its server to stay up.
  void clean_up() override;

 private:
  void reap();
  /// The command's processes, less any that left for a process group of their own.
  std::vector<ProcessInfo> family() const;

  GroupWitness witness_;
  pid_t pid_ = 0;
  std::optional<ExitStatus> status_;
  std::optional<int> asked_to_stop_by_;
};

}  // namespace wattlap
