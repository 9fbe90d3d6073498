#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>

#include "daemon/mailbox.hpp"
#include "daemon/server/protocol.hpp"
#include "device/selection.hpp"
#include "guardian/state_folder.hpp"

namespace wattlap {

/// Named sets of cards. They are kept by PCI address, which outlasts a change in the numbering.
class Groups {
 public:
  Groups(std::shared_ptr<const StateFolder> folder, Mailbox mailbox)
      : folder_(std::move(folder)), mailbox_(std::move(mailbox)) {}

  Result<void> load();

  /// Each is saved before it takes effect, and then it answers.
  void create(const std::string& name, const Scope& scope, const Answer& answer);
  void remove(const std::string& name, const Answer& answer);

  /// As `--gpus` takes it.
  Result<std::string> cards_of(const std::string& name) const;

  nlohmann::json list(const std::vector<Card>& cards) const;

 private:
  using Members = std::map<std::string, std::vector<std::string>>;

  void change(std::function<Result<void>(Members&)> edit, const Answer& answer);

  std::shared_ptr<const StateFolder> folder_;
  Mailbox mailbox_;
  Members members_;
  std::shared_ptr<Members> saved_;  ///< Only for the writer's thread, where changes take turns.
  Worker writer_;
};

}  // namespace wattlap
