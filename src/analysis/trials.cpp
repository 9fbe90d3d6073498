#include "analysis/trials.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "report/wording.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kMostValuesNamed = 6;
constexpr std::size_t kLongestValueNamed = 60;
constexpr double kSameWorkWithin = 0.01;

std::set<double> settings_in(const std::vector<Trial>& trials, Swept swept) {
  std::set<double> settings;
  for (const Trial& trial : trials) {
    if (const Figure setting = trial.setting(swept)) settings.insert(*setting);
  }
  return settings;
}

std::string range_of_settings(const std::set<double>& settings, Swept swept) {
  return setting_text(swept, *settings.begin()) + " to " + setting_text(swept, *settings.rbegin());
}

/// `defect_in` gives a trial's defect, if it has one.
template <typename Judge>
void leave_out(SiftedTrials& sifted, Judge defect_in) {
  for (Trial& trial : sifted.usable) {
    if (!trial.defect) trial.defect = defect_in(trial);
    if (!trial.defect) continue;
    sifted.warnings.push_back(
        {trial.defect->code,
         {},
         fmt::format("{} is left out, because {}", trial.origin, trial.defect->reason)});
    sifted.left_out.push_back(trial);
  }
  std::erase_if(sifted.usable, [](const Trial& trial) { return trial.defect.has_value(); });
}

std::optional<Defect> unread_unless(bool read, std::string_view what) {
  return read ? std::nullopt
              : std::optional(Defect{Warn::round_unread, fmt::format("its {} is unread", what)});
}

Result<std::optional<Swept>> find_swept(const SiftedTrials& sifted, std::optional<Swept> given) {
  const std::set<double> caps = settings_in(sifted.usable, Swept::power_cap);
  const std::set<double> clocks = settings_in(sifted.usable, Swept::clock);
  if (caps.size() > 1 && clocks.size() > 1) {
    return fail("both the power cap ({}) and the clock limit ({}) vary; give a sweep of one of them",
                range_of_settings(caps, Swept::power_cap), range_of_settings(clocks, Swept::clock));
  }
  if (caps.size() > 1 || clocks.size() > 1) {
    const Swept varying = caps.size() > 1 ? Swept::power_cap : Swept::clock;
    if (given.value_or(varying) == varying) return varying;
    return fail("the {} varies from round to round, and not the {} that was swept", names_of(varying).noun,
                names_of(*given).noun);
  }
  if (given) return given;
  // No more than one setting is left, but the other rounds may still show what was swept.
  std::vector<Trial> all = sifted.usable;
  all.insert(all.end(), sifted.left_out.begin(), sifted.left_out.end());
  const std::size_t all_caps = settings_in(all, Swept::power_cap).size();
  const std::size_t all_clocks = settings_in(all, Swept::clock).size();
  if (all_caps + all_clocks == 0) return std::nullopt;
  return all_caps >= all_clocks ? Swept::power_cap : Swept::clock;
}

/// A label may name a setting or a single round. Two that each run through settings name two sweeps.
Result<void> check_labels(SiftedTrials& sifted) {
  std::map<std::string, std::set<double>> settings_by_label;
  std::map<double, std::set<std::string>> labels_by_setting;
  for (const Trial& trial : sifted.usable) {
    settings_by_label[trial.label].insert(*trial.setting(*sifted.swept));
    labels_by_setting[*trial.setting(*sifted.swept)].insert(trial.label);
  }
  std::vector<std::string> sweeps;
  for (const auto& [label, settings] : settings_by_label) {
    if (settings.size() > 1) sweeps.push_back(label);
  }
  if (sweeps.size() > 1) {
    return fail("the rounds mix workloads: the labels {} each span several settings; give one label's rounds",
                some_of(sweeps));
  }
  for (const auto& [setting, labels] : labels_by_setting) {
    if (labels.size() == 1) continue;
    sifted.warnings.push_back(
        {Warn::different_labels,
         {},
         fmt::format("at {}, rounds with the labels {} are averaged as repeats",
                     setting_text(*sifted.swept, setting), some_of({labels.begin(), labels.end()}))});
    break;
  }
  return {};
}

void warn_if_other_setting_comes_and_goes(SiftedTrials& sifted) {
  const Swept other = sifted.swept == Swept::clock ? Swept::power_cap : Swept::clock;
  const auto lacking = std::find_if(sifted.usable.begin(), sifted.usable.end(),
                                    [&](const Trial& trial) { return !trial.setting(other); });
  const std::set<double> known = settings_in(sifted.usable, other);
  if (lacking == sifted.usable.end() || known.empty()) return;
  sifted.warnings.push_back(
      {Warn::mixed_settings,
       {},
       fmt::format("some rounds ran at a {} of {}, but that of {} is unread, and may have differed",
                   names_of(other).noun, setting_text(other, *known.begin()), lacking->origin)});
}

std::optional<std::string> kind_most_counted(const std::vector<Trial>& trials) {
  std::vector<RoundSummary> counts(trials.size());
  std::vector<const RoundSummary*> rounds;
  for (std::size_t index = 0; index < trials.size(); ++index) {
    for (const auto& [kind, amount] : trials[index].work)
      counts[index].metrics[metric::kWork + kind] = amount;
    rounds.push_back(&counts[index]);
  }
  return main_kind_of_work(rounds);
}

/// Totals favour whichever round did least, so they are used only where nothing says that the work differed.
Result<void> choose_unit_of_work(SiftedTrials& sifted) {
  const auto kind = kind_most_counted(sifted.usable);
  if (!kind) return {};
  leave_out(sifted, [&](const Trial& trial) {
    const bool idle = trial.work.contains(*kind) && trial.work.at(*kind) <= 0;
    return idle ? std::optional(Defect{Warn::round_idle, "it counted no " + wording::spaced(*kind)})
                : std::nullopt;
  });
  std::set<double> amounts;
  const Trial* uncounted = nullptr;
  for (const Trial& trial : sifted.usable) {
    if (trial.work.contains(*kind)) {
      amounts.insert(trial.work.at(*kind));
    } else if (trial.work.empty()) {
      uncounted = &trial;
    } else {
      return fail("the rounds mix workloads: {} counts {}, and others count {}; give the rounds of one sweep",
                  trial.origin, trial.work.begin()->first, *kind);
    }
  }
  if (uncounted != nullptr && *amounts.rbegin() <= *amounts.begin() * (1 + kSameWorkWithin)) {
    sifted.warnings.push_back(
        {Warn::different_work,
         {},
         fmt::format("{} has no count of {}, so totals are compared, as if every round did the same work",
                     uncounted->origin, wording::spaced(*kind))});
    return {};
  }
  leave_out(sifted, [&](const Trial& trial) {
    return unread_unless(trial.work.contains(*kind), "work, which differs from round to round,");
  });
  sifted.kind_of_work = kind;
  return {};
}

}  // namespace

SweptNames names_of(Swept swept) {
  if (swept == Swept::clock) return {"core_clock_mhz", "clock limit", "MHz", "--sclk-limit"};
  return {"power_cap_w", "power cap", "W", "--power-cap"};
}

std::string setting_text(Swept swept, double setting) {
  return fmt::format("{} {}", setting, names_of(swept).unit);
}

std::string some_of(std::vector<std::string> values, std::string_view quote) {
  const std::size_t total = values.size();
  values.resize(std::min(total, kMostValuesNamed));
  for (std::string& value : values)
    value = fmt::format("{0}{1}{0}", quote, shortened(valid_utf8(value), kLongestValueNamed));
  if (total > values.size()) values.push_back(fmt::format("{} more", total - values.size()));
  return wording::listed(values);
}

Result<SiftedTrials> sift_trials(std::vector<Trial> trials, std::optional<Swept> swept) {
  SiftedTrials sifted{.usable = std::move(trials)};
  leave_out(sifted, [](const Trial& trial) {
    return unread_unless(trial.energy_j && trial.time_s, trial.energy_j ? "time" : "energy");
  });
  const auto found = find_swept(sifted, swept);
  if (!found) return failure_of(found);
  sifted.swept = *found;
  leave_out(sifted, [&](const Trial& trial) {
    return sifted.swept
               ? unread_unless(trial.setting(*sifted.swept).has_value(), names_of(*sifted.swept).noun)
               : unread_unless(false, "setting");
  });
  if (sifted.usable.empty()) return sifted;
  const auto checked = check_labels(sifted).and_then([&] { return choose_unit_of_work(sifted); });
  if (!checked) return failure_of(checked);
  warn_if_other_setting_comes_and_goes(sifted);
  return sifted;
}

}  // namespace wattlap
