#pragma once

#include <list>

#include "guardian/card_lock.hpp"
#include "guardian/journal.hpp"
#include "guardian/request.hpp"

namespace wattlap {

/// For a restore that is the last word: a reset, or a signal to the whole job, may spoil one try.
constexpr Duration kTimeToRestore = std::chrono::seconds(4);

/// The only code that changes a card. It locks, journals, writes, reads back and restores.
///
/// Destroying it only unlocks: the journals stay for the next writer, just as if it had been killed.
class Guardian {
 public:
  Guardian(Controls& controls, const StateFolder& folder, SourceOptions source, Holder holder)
      : controls_(controls), folder_(folder), source_(std::move(source)), holder_(holder) {}

  /// Locks a card. If a writer that died left a journal for it, that now tells what is to be put back.
  Result<void> lock(const CardRef& card, Duration timeout);

  /// Reads the locked cards. Call it once, before any change.
  Result<std::vector<FoundCard>> survey(Topics topics);

  /// Changes the cards that are named, and returns what they read back. What was changed earlier and
  /// is not wanted now goes back. On any failure all cards are restored.
  Result<std::map<int, Settings>> apply(const std::map<int, Settings>& wanted);

  /// Puts back every card that it can, trying again with pauses that add up to `timeout`. One that it cannot
  /// keeps its journal.
  Result<void> restore(Duration timeout = {});

  /// For the daemon, which has its own record of what was there: the changes stay.
  Result<void> keep();

  /// Other writers then wait for the locks, in place of being refused.
  void announce_leaving() const;

 private:
  struct Held {
    CardLock lock;
    FoundCard found;
    Settings saved;  ///< As in its journal: each setting that has been touched.
    Settings now;
    Instant read_at;
    Settings wanted;
    std::string remark;
    bool written_to = false;  ///< By us or by a dead writer, whatever a read may say.
  };
  using Cards = std::vector<Held*>;

  std::vector<Result<void>> reread(const Cards& cards, Topics topics);
  Result<void> save(Held& held, const Settings& wanted);
  Result<void> write(Held& held);
  Result<void> change(const Cards& cards);
  Result<void> restore_once();
  static Result<void> compare(const Held& held);
  static Topics topics_of(const Cards& cards);

  Controls& controls_;
  const StateFolder& folder_;
  SourceOptions source_;
  Holder holder_;
  std::list<Held> held_;
};

}  // namespace wattlap
