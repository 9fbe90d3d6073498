#pragma once

#include "device/settings.hpp"
#include "device/source.hpp"
#include "guardian/state_folder.hpp"

// The two files that may stand beside a card's lock. docs/settings.md gives their format.
namespace wattlap {

/// What was on a card before it was changed. It is there for as long as the card may differ from it.
struct Journal {
  std::string boot_id;
  SourceOptions source;
  CardRef card;
  Settings saved;

  /// A reboot has put the card back to the factory's settings, and whatever set it since knows better.
  bool is_from_earlier_boot() const;
};

std::string journal_name(const CardRef& card);
std::vector<std::string> journals_in(const std::vector<std::string>& file_names);

Result<std::optional<Journal>> read_journal(const StateFolder& folder, const std::string& name);
Result<void> write_journal(const StateFolder& folder, const SourceOptions& source, const CardRef& card,
                           const Settings& saved);

/// What the daemon keeps on a card. Another writer may borrow the card only below it.
Result<Settings> read_target(const StateFolder& folder, const CardRef& card);

/// An empty target removes the file.
Result<void> write_target(const StateFolder& folder, const CardRef& card, const Settings& target);

}  // namespace wattlap
