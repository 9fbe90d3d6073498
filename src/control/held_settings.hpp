#pragma once

#include "control/card_choice.hpp"
#include "control/governor.hpp"
#include "launch/round_part.hpp"

namespace wattlap {

struct ControlOptions {
  Request request;  ///< A cap, a clock limit, or both.
  std::optional<GovernorOptions> governor;
  bool assume_unlocked = false;
  bool sudo = false;
  std::string state_dir = kDefaultLockFolder;

  bool changes_cards() const { return request != Request{} || governor; }
};

/// Fails, with the range or the remedy, if the cards cannot be given this. It changes nothing.
Result<void> check_request(const Request& request, const ControlOptions& control,
                           const std::vector<FoundCard>& cards);

/// The settings under which rounds run.
///
/// For one round, being its part is enough. For several, call take(), then set() before each, then let_go().
class HeldSettings final : public RoundPart {
 public:
  HeldSettings(ControlOptions options, const SignalInbox& signals)
      : options_(std::move(options)), signals_(signals) {}

  /// Locks the cards, and changes none.
  Result<void> take(const CardOptions& cards);
  const std::vector<FoundCard>& cards() const { return found_; }

  Result<void> set(const Request& request);
  Result<void> let_go() { return guardian_->let_go(); }

  Result<void> prepare(const RoundOutline& round) override;
  std::map<int, double> clock_locks_mhz() const override;
  void begin() override;
  void end() override;
  void add_to(Report& report) const override;

 private:
  void warn_of_journal(const GuardianLink::Taken& taken);
  AppliedReport applied() const;
  std::optional<std::string> lapse_of(const FoundCard& found, CardReport& card) const;

  ControlOptions options_;
  const SignalInbox& signals_;
  SourceOptions source_;
  const Backend* backend_ = nullptr;
  std::vector<CardRef> refs_;
  std::vector<FoundCard> found_;
  std::optional<GuardianSupervisor> guardian_;
  std::optional<Governor> governor_;
  bool for_one_round_ = false;
  std::optional<std::string> frail_folder_;  ///< Until it has been warned of.
  Request request_;
  std::map<int, Settings> read_back_;
  std::optional<Result<void>> restored_;
};

}  // namespace wattlap
