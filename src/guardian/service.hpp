#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>

#include "guardian/guardian.hpp"

namespace wattlap {

/// Answers the messages of one owner. link.cpp is the other end.
class GuardianService {
 public:
  /// An owner that is not `trusted` chooses the source, the cards and the values, but no path.
  explicit GuardianService(bool trusted) : trusted_(trusted) {}

  std::string answer(std::string_view message);

  /// Restores the cards, and unlocks them.
  Result<void> let_go();

 private:
  Result<nlohmann::json> act_on(const nlohmann::json& message);
  Result<void> open_folder(const nlohmann::json& message);
  Result<nlohmann::json> take(const nlohmann::json& message);
  Result<nlohmann::json> apply(const Requests& requests);
  nlohmann::json restore_what_was_left() const;
  Result<std::string> restore_from(const std::string& name) const;

  bool trusted_;
  SourceOptions source_;
  std::optional<StateFolder> folder_;
  std::unique_ptr<Controls> controls_;
  std::optional<Guardian> guardian_;
  std::vector<FoundCard> found_;
};

}  // namespace wattlap
