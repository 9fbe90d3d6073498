#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>

#include "device/selection.hpp"
#include "guardian/state_folder.hpp"

namespace wattlap {

/// Named sets of cards. They are kept by PCI address, which outlasts a change in the numbering.
class Groups {
 public:
  static Result<Groups> load(const StateFolder& folder);

  /// Each is saved before it takes effect.
  Result<void> create(const std::string& name, const Scope& scope);
  Result<void> remove(const std::string& name);

  /// As `--gpus` takes it.
  Result<std::string> cards_of(const std::string& name) const;

  nlohmann::json list(const std::vector<Card>& cards) const;

 private:
  using Members = std::map<std::string, std::vector<std::string>>;

  explicit Groups(const StateFolder& folder) : folder_(&folder) {}
  Result<void> replace_with(Members members);

  const StateFolder* folder_;
  Members members_;
};

}  // namespace wattlap
