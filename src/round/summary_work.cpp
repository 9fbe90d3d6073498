#include "round/summary_work.hpp"

#include <fmt/core.h>

#include "base/numbers.hpp"
#include "base/text.hpp"
#include "report/warnings.hpp"

namespace wattlap {
namespace {

class WorkSummary {
 public:
  WorkSummary(const Assessment& assessment, const RoundContext& context)
      : assessment_(assessment), context_(context), round_(assessment.rules.round) {}

  void add_to_round(const std::string& name, const KindOfWork& kind, Report& report) const {
    report.work[name] = kind.amount;
    report.joules_per[name] = report.per_second[name] = std::nullopt;
    if (!kind.windows_known || !context_.work_caveats.empty() || context_.last_window_lacks_work(round_))
      return;
    WindowTally did_it = kind.amount > 0 ? WindowTally{} : assessment_.rules.all;
    for (const std::size_t place : kind.windows) did_it += round_.windows[place];
    const Figure energy_j = assessment_.sum_over_serving([&](const CardAssessment& card) {
      return figures_over(did_it, card.gpu, *card.tally, assessment_.rules).energy_j;
    });
    divide(name, kind.amount, energy_j, did_it, report);
  }

  void add_to_window(std::size_t place, WindowReport& window) const {
    const Counts& counts = round_.work.by_window[place];
    const bool is_unfinished = place + 1 == round_.windows.size() && context_.last_window_lacks_work(round_);
    window.latency_ms = {counts.latency_ms.begin(), counts.latency_ms.end()};
    for (const auto& [name, amount] : counts.work) {
      if (name == kFailedRequests) continue;
      window.work[name] = amount;
      window.joules_per[name] = window.per_second[name] = std::nullopt;
      // Past the list only the round's figure is in doubt.
      const bool is_its_own =
          round_.work.kinds.at(name).windows_known || round_.windows.size() > kMostWindowsListed;
      if (is_its_own && !is_unfinished && context_.work_caveats.empty())
        divide(name, amount, window.energy_j, round_.windows[place], window);
    }
  }

  void explain(Report& report) const {
    const auto withheld = [&](const WarningCode& code, std::string_view figures, std::string_view why) {
      add_warning(report, code, {}, fmt::format("{} null, because {}", figures, why));
    };
    constexpr std::string_view kBoth = "joules_per and per_second are";
    for (const Warning& caveat : context_.work_caveats) withheld(caveat.code, kBoth, caveat.message);
    if (round_.work.kinds.empty() || context_.checkpoint) return;
    if (context_.last_window_lacks_work(round_))
      withheld(Warn::no_work, kBoth, "the command failed inside a window, whose work is not counted");
    if (!assessment_.shared.empty()) {
      withheld(Warn::shared_card, "joules_per is",
               fmt::format("another job holds {} too; if it was idle, name the cards with --gpus",
                           name_cards(assessment_.shared)));
    }
    if (assessment_.several_jobs) {
      withheld(Warn::several_jobs, "joules_per is",
               "the cards worked for separate jobs, and the command started none of them; name its cards "
               "with --gpus");
    }
    for (const auto& [name, kind] : round_.work.kinds) {
      if (name == kFailedRequests) continue;
      if (kind.amount <= 0)
        withheld(Warn::no_work, fmt::format("the joules_per of {} is", name), "its count is 0");
      if (kind.windows_known || round_.windows.empty()) continue;
      withheld(Warn::work_unplaced, fmt::format("the joules_per and per_second of {} are", name),
               "it is unclear which windows did that work; check the windows' names, mark each warm-up, and "
               "give each window its own count, even if that is 0, or "
               "state the total with 'run --work NAME=COUNT'");
    }
  }

 private:
  template <typename Figures>
  void divide(const std::string& name, double amount, Figure energy_j, const WindowTally& windows,
              Figures& figures) const {
    if (assessment_.shared.empty() && !assessment_.several_jobs)
      figures.joules_per[name] = rounded_ratio(energy_j, amount);
    if (windows.time_is_known())
      figures.per_second[name] = rounded_ratio(amount, round_to(windows.time_sec, 6));
  }

  const Assessment& assessment_;
  const RoundContext& context_;
  const RoundTally& round_;
};

}  // namespace

void add_work(const Assessment& assessment, const RoundContext& context, Report& report) {
  const RoundWork& work = assessment.rules.round.work;
  const WorkSummary summary(assessment, context);
  report.latency_ms = {work.latency_ms.begin(), work.latency_ms.end()};
  for (const auto& [name, kind] : work.kinds) {
    name == kFailedRequests ? note_failed_requests(report, kind.amount)
                            : summary.add_to_round(name, kind, report);
  }
  for (std::size_t place = 0; place < std::min(report.windows.size(), work.by_window.size()); ++place)
    summary.add_to_window(place, report.windows[place]);
  summary.explain(report);
}

}  // namespace wattlap
