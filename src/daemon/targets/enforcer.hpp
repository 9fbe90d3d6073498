#pragma once

#include <memory>

#include "daemon/targets/target_state.hpp"
#include "guardian/guardian.hpp"

namespace wattlap {

struct TargetSetup {
  SourceOptions source;  ///< Never "auto".
  std::string lock_folder;
  std::shared_ptr<const StateFolder> state_folder;
  std::vector<CardRef> cards;
};

/// Keeps each card at its target: reads it, and writes it where it has drifted. Every write is one turn of a
/// Guardian, under its locks. Cards go by their key. For one thread, which may block in the driver.
class TargetEnforcer {
 public:
  /// What is known of a card, and need not outlast the daemon.
  struct Seen {
    CardState state;
    bool answers = false;
    std::optional<double> allotted_w;
    std::optional<Error> trouble;
    std::optional<Settings> published;  ///< In its target file, and known to be on the card since.
    bool lock_showed = false;
    bool found_in_order = false;  ///< By the last write, once it had the lock.
    Instant written_at;
    std::int64_t times_mended = 0;
  };

  static Result<TargetEnforcer> load(TargetSetup setup);

  const TargetSetup& setup() const { return setup_; }
  const TargetState& state() const { return state_; }
  /// It takes effect only if the disk has it.
  Result<void> save(TargetState state);
  std::map<std::string, Seen>& seen() { return seen_; }
  const std::map<std::string, Seen>& seen() const { return seen_; }

  /// Needed before any write. A daemon that only reads needs neither the controls nor the locks.
  Result<void> open();
  const std::optional<StateFolder>& locks() const { return locks_; }
  Guardian new_guardian();

  /// Its target, with the cap that its budget and the policies leave it.
  Settings wanted_on(const std::string& key) const;

  void read(const std::vector<CardRef>& cards, Topics topics);
  /// After read(): sets it back if it has drifted.
  void keep_card(const std::string& key);
  Result<void> write_card(const std::string& key, const Settings& wanted);
  /// Logs a failure that is new.
  void note_outcome(const std::string& key, const Result<void>& outcome);

 private:
  explicit TargetEnforcer(TargetSetup setup) : setup_(std::move(setup)) {}

  bool has_drifted(const std::string& key, const Settings& wanted);

  TargetSetup setup_;
  TargetState state_;
  std::map<std::string, Seen> seen_;
  std::unique_ptr<Controls> controls_;
  std::optional<StateFolder> locks_;
};

}  // namespace wattlap
