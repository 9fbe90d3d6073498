#include "control/held_settings.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "device/sources.hpp"
#include "guardian/container.hpp"
#include "report/warnings.hpp"
#include "report/wording.hpp"

namespace wattlap {
namespace {

/// A clock may overshoot its limit a little, and take a moment to come down to it.
constexpr double kOverLimitFactor = 1.03;

Figure limit_in(const Settings& settings) {
  return settings.sclk.value_or(ClockLimits{}).most_mhz;
}

/// Samples may miss a limit that moves, and a limiter that rests on the limit goes with it.
void forget_clock_limit(CardReport& card) {
  card.sclk_max_mhz.reset();
  if (card.limiter == "clock" || card.limiter == "none") card.limiter.reset();
}

bool setting_moved(const Report& report, int gpu, const Request& request) {
  return std::any_of(report.warnings.begin(), report.warnings.end(), [&](const Warning& warning) {
    return warning.gpu == gpu && ((request.power_cap_w && warning.code == Warn::power_cap_changed) ||
                                  (request.sclk_limit_mhz && warning.code == Warn::clock_limit_changed));
  });
}

void explain_governed_limits(Report& report) {
  std::erase_if(report.warnings, [&](const Warning& warning) {
    // Where the mean clock is known, only the limit can be what was unread.
    return warning.code == Warn::clock_limit_changed ||
           (warning.code == Warn::clock_unread && report.per_gpu.at(*warning.gpu).sclk_mean_mhz);
  });
  add_warning(report, Warn::clock_limit_changed, {},
              "the clock limits are null, because the governor moved them");
}

}  // namespace

Result<void> check_request(const Request& request, const ControlOptions& control,
                           const std::vector<FoundCard>& cards) {
  const std::optional<GovernorOptions>& governor = control.governor;
  for (const FoundCard& found : cards) {
    if (const auto settings = settings_for(request, found); !settings) return failure_of(settings);
    if (auto clear = check_no_hidden_lock(request, governor.has_value(), found);
        !clear && !control.assume_unlocked)
      return clear;
  }
  return governor ? GovernorPlan::make(*governor, cards, request).map([](const auto& /*plan*/) {})
                  : Result<void>();
}

Result<void> HeldSettings::take(const CardOptions& cards) {
  const auto choice = choose_cards_to_change(cards, signals_);
  if (!choice) return failure_of(choice);
  source_ = cards.source;
  backend_ = choice->backend;
  source_.source = backend_->name;
  refs_ = choice->cards;
  Topics topics = options_.request.topics();
  if (options_.governor) {
    if (const auto reader = backend_->make_activity_reader(source_, refs_); !reader)
      return fail("--govern: {}", reader.error().message);
    topics.clocks = true;
  }
  guardian_.emplace(GuardianOptions{source_, options_.state_dir, options_.sudo}, refs_, topics);
  const auto taken = guardian_->take();
  if (!taken) return failure_of(taken);
  found_ = taken->cards;
  warn_of_journal(*taken);
  return {};
}

void HeldSettings::warn_of_journal(const GuardianLink::Taken& taken) {
  std::map<std::string, std::vector<int>> left;
  for (const FoundCard& found : taken.cards) {
    if (found.left_changed) left[describe(found.state.settings)].push_back(found.card.number);
  }
  for (const auto& [before, cards] : left)
    log::warning(fmt::format(
        "a run that was killed left {} changed; this one will restore what was there before that: {}",
        name_cards(cards), before));
  if (!taken.took_paths && taken.folder != options_.state_dir)
    log::warning(fmt::format(
        "through sudo the guardian takes no path from its caller, so its journal is in {}", taken.folder));
  if (dies_with_container(taken.folder)) frail_folder_ = taken.folder;
}

Result<void> HeldSettings::set(const Request& request) {
  governor_.reset();
  if (auto fits = check_request(request, options_, found_); !fits) return fits;
  Requests requests;
  for (const FoundCard& found : found_) requests[found.card.number] = request;
  if (options_.governor) {
    GovernorPlan plan = GovernorPlan::make(*options_.governor, found_, request).value();
    auto reader = backend_->make_activity_reader(source_, refs_);
    if (!reader) return failure_of(reader);
    requests = plan.first_requests();
    governor_.emplace(std::move(plan), std::move(*reader), backend_->activity_needs, *guardian_);
  }
  return guardian_->apply(requests).map([&](const std::map<int, Settings>& read_back) {
    request_ = request;
    read_back_ = read_back;
    if (const auto folder = std::exchange(frail_folder_, std::nullopt)) {
      log::warning(
          fmt::format("the journal's folder goes with this container, so if that is killed the cards stay "
                      "changed; mount {} from the host",
                      *folder));
    }
  });
}

Result<void> HeldSettings::prepare(const RoundOutline& round) {
  if (guardian_) return {};
  for_one_round_ = true;
  return take(round.cards).and_then([&] { return set(options_.request); });
}

std::map<int, double> HeldSettings::clock_locks_mhz() const {
  std::map<int, double> locks;
  for (const FoundCard& found : found_) {
    const Figure limit = limit_in(settings_for(request_, found).value());
    if (limit && !governor_) locks[found.card.number] = *limit;
  }
  return locks;
}

void HeldSettings::begin() {
  if (governor_) governor_->start();
}

void HeldSettings::end() {
  if (governor_) governor_->stop();
  if (for_one_round_) restored_ = let_go();
}

AppliedReport HeldSettings::applied() const {
  AppliedReport applied{.restored = restored_ ? std::optional(restored_->has_value()) : std::nullopt};
  if (request_.power_cap_w) applied.power_cap_w = {.asked = *request_.power_cap_w};
  if (request_.sclk_limit_mhz) applied.sclk_limit_mhz = {.asked = *request_.sclk_limit_mhz};
  for (const FoundCard& found : found_) {
    const int gpu = found.card.number;
    if (applied.power_cap_w) {
      applied.power_cap_w->before[gpu] = found.state.settings.power_cap_w;
      applied.power_cap_w->read_back[gpu] = read_back_.at(gpu).power_cap_w;
    }
    if (applied.sclk_limit_mhz) {
      applied.sclk_limit_mhz->before[gpu] = limit_in(found.state.settings);
      applied.sclk_limit_mhz->read_back[gpu] = limit_in(read_back_.at(gpu));
    }
  }
  return applied;
}

/// How the round's own readings show that a card did not keep its setting, if they do.
std::optional<std::string> HeldSettings::lapse_of(const FoundCard& found, CardReport& card) const {
  const Settings held = settings_for(request_, found).value();
  if (held.power_cap_w && card.power_cap_w && card.power_cap_w != held.power_cap_w)
    return fmt::format("its cap was {}, not {}", wording::watts(card.power_cap_w),
                       wording::watts(held.power_cap_w));
  const Figure limit = limit_in(held);
  if (limit && card.sclk_mean_mhz > kOverLimitFactor * *limit) {
    forget_clock_limit(card);
    return fmt::format("it ran at {}, above its limit of {}", wording::megahertz(card.sclk_mean_mhz),
                       wording::megahertz(limit));
  }
  if (limit && !governor_ && card.sclk_max_mhz && card.sclk_max_mhz != limit)
    return fmt::format("its clock limit was {}, not {}", wording::megahertz(card.sclk_max_mhz),
                       wording::megahertz(limit));
  return std::nullopt;
}

void HeldSettings::add_to(Report& report) const {
  const GuardianSupervisor::History history = guardian_->history();
  const auto lapse = [&](std::optional<int> gpu, const std::string& why) {
    add_warning(report, Warn::setting_not_held, gpu, why);
  };
  report.applied = applied();
  if (governor_) governor_->add_to(report);
  const bool limits_moved = governor_ && (history.cards_steered > 0 || found_.front().state.locks_clocks);
  if (limits_moved) explain_governed_limits(report);

  std::vector<int> not_set = report.serving_gpus.value_or(std::vector<int>());
  for (const FoundCard& found : found_) {
    const int gpu = found.card.number;
    std::erase(not_set, gpu);
    const auto card = report.per_gpu.find(gpu);
    if (card == report.per_gpu.end()) continue;
    if (limits_moved || (history.lost && found.state.locks_clocks)) forget_clock_limit(card->second);
    const auto why = setting_moved(report, gpu, request_) ? "its setting changed during the round"
                                                          : lapse_of(found, card->second);
    if (why && !history.lost) lapse(gpu, *why);
  }
  for (const int gpu : not_set)
    lapse(gpu, "it served, but was not among the cards that were set; name it in --gpus");
  if (history.lost) lapse({}, "the settings were not held to the end: " + *history.lost);
  if (request_.sclk_limit_mhz && found_.front().state.locks_clocks)
    add_warning(
        report, Warn::lock_unread, {},
        "the clock limit's read_back is null, because the driver cannot read a lock; the mean clock is "
        "checked against it");
  if (history.guardians_replaced > 0)
    add_warning(report, Warn::guardian_replaced, {},
                "the guardian was killed during the round; the settings stayed as they were");
  if (restored_ && !*restored_) add_warning(report, Warn::restore_failed, {}, restored_->error().message);
}

}  // namespace wattlap
