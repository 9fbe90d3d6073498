#pragma once

#include <memory>

#include "daemon/budget.hpp"
#include "daemon/target_state.hpp"
#include "guardian/guardian.hpp"

namespace wattlap {

/// One card, for `target get` and the metrics.
struct TargetRow {
  int gpu = 0;
  std::string address;
  Settings target;  ///< With the cap that its budget gives it now.
  std::optional<double> budget_w;
  Settings original;
  Settings current;
  std::optional<bool> ecc_until_reboot;
  std::string state = "none";  ///< Or "pending", "held", "borrowed" or "failed".
  std::optional<std::string> reason;
  std::int64_t times_mended = 0;
};

/// The settings that the daemon keeps on cards. Every write is one turn of a Guardian, under its locks.
/// For one thread, which may block in the driver.
class Targets {
 public:
  struct Setup {
    SourceOptions source;  ///< Never "auto".
    std::string lock_folder;
    std::shared_ptr<const StateFolder> state_folder;
    std::vector<CardRef> cards;
  };

  static Result<Targets> load(Setup setup);

  /// Adds to the cards' targets. On a failure no card and no target has changed.
  Result<void> set(const std::vector<CardRef>& cards, Request request, std::optional<double> budget_w);

  /// Puts back what was there before. All or none, unless `forget`: then a card that cannot be put back
  /// loses its target anyway. Without `cards` it means every target, on a card that we watch or not.
  Result<void> clear(const std::optional<std::vector<CardRef>>& cards, bool forget);

  /// Makes these, by policy, the caps that the card is held down to. A cap is never raised by one.
  Result<void> hold_down(const CardRef& card, const std::map<std::string, double>& caps_w);

  /// Mends any drift, and shares the budgets out again. `loads` goes by card number.
  void enforce(const std::map<int, CardLoad>& loads);

  /// Reads every setting of every card, and not just those with a target.
  void look();

  bool is_empty() const { return state_.cards.empty(); }
  std::vector<TargetRow> rows() const;

 private:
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

  explicit Targets(Setup setup) : setup_(std::move(setup)) {}

  Result<void> open();
  Guardian new_guardian();
  Result<void> save(TargetState state);
  Settings wanted_on(const std::string& key) const;
  void read(const std::vector<CardRef>& cards, Topics topics);

  Result<TargetState> with_request(const std::vector<FoundCard>& found, Request request,
                                   std::optional<double> budget_w) const;
  Result<void> allot_first(const TargetState& state, const std::vector<FoundCard>& found);
  Result<void> write_all_or_none(Guardian& guardian, const std::vector<FoundCard>& found);
  Result<void> put_back(const std::vector<std::string>& keys);
  Result<void> put_back_or_forget(const std::vector<std::string>& keys);

  Result<void> note_cap_before(const CardRef& card, const std::map<std::string, double>& caps_w,
                               CardTarget& target);
  /// A policy only ever lowers a cap, so one that somebody else has lowered further becomes the card's own.
  void adopt_lower_caps();
  void forget_caps_let_go();

  Result<void> write_card(const std::string& key, const Settings& wanted);
  void keep_card(const std::string& key);
  bool has_drifted(const std::string& key, const Settings& wanted);
  void share_budget(const Budget& budget, const std::map<int, CardLoad>& loads);
  void hand_out(const Budget& budget, const std::vector<Claim>& claims, const std::vector<double>& caps);
  double most_it_may_draw(const std::string& key) const;
  void note_outcome(const std::string& key, const Result<void>& outcome);

  Setup setup_;
  TargetState state_;
  std::map<std::string, Seen> seen_;
  std::unique_ptr<Controls> controls_;
  std::optional<StateFolder> locks_;
};

}  // namespace wattlap
