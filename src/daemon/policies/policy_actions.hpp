#pragma once

#include <future>
#include <list>

#include "base/capture.hpp"
#include "daemon/mailbox.hpp"
#include "device/source.hpp"

namespace wattlap {

/// Runs policies' programs side by side, with no shell and with a timeout. They end with the daemon.
class PolicyActions {
 public:
  /// Gets a phrase such as "exited with 3", on the main thread.
  using Then = std::function<void(bool succeeded, const std::string& how)>;

  PolicyActions(SourceOptions source, Mailbox mailbox)
      : source_(std::move(source)), mailbox_(std::move(mailbox)) {}
  ~PolicyActions() { cancel_.raise(); }

  void run(std::vector<std::string> command, const std::string& input, Duration timeout, Then then);
  void diagnose(int gpu, int level, Duration timeout, Then then);

 private:
  using Describe = std::string (*)(const Capture&);

  void start(std::vector<std::string> command, const std::string& input, Duration timeout, Describe describe,
             Then then);

  SourceOptions source_;
  Mailbox mailbox_;
  PollFlag cancel_;
  std::list<std::future<void>> running_;
};

}  // namespace wattlap
