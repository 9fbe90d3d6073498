#pragma once

#include "base/worker.hpp"
#include "daemon/mailbox.hpp"
#include "daemon/server/protocol.hpp"
#include "daemon/targets/targets.hpp"

namespace wattlap {

/// Runs the targets on a thread of their own, so that a write that blocks leaves the daemon answering.
class TargetKeeper {
 public:
  using Work = std::function<Result<void>(Targets&)>;

  TargetKeeper(Targets targets, Mailbox mailbox);
  ~TargetKeeper();

  /// `then` runs on the main thread, with rows() as the work left them. Fails if too much is waiting.
  Result<void> run(Work work, std::function<void(const Result<void>&)> then);

  /// Unless the last turn is still going on.
  void enforce_soon(std::map<int, CardLoad> loads);

  bool has_targets() const;
  const std::vector<TargetRow>& rows() const { return rows_; }

 private:
  std::shared_ptr<Targets> targets_;
  Mailbox mailbox_;
  std::vector<TargetRow> rows_;
  bool enforcing_ = false;
  Worker thread_;
};

void to_json(nlohmann::json& document, const TargetRow& row);

}  // namespace wattlap
