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

std::set<std::string> params_that_vary(const std::vector<Trial>& trials) {
  std::map<std::string, std::set<std::string>> values;
  for (const Trial& trial : trials) {
    for (const auto& [name, value] : trial.point.params) values[name].insert(value);
  }
  std::set<std::string> names;
  for (const auto& [name, seen] : values) {
    if (seen.size() > 1) names.insert(name);
  }
  return names;
}

/// Where one setting of the cards is all that varies, or nothing does.
Result<std::optional<Swept>> find_swept(const SiftedTrials& sifted, std::optional<Swept> given) {
  const std::set<double> caps = settings_in(sifted.usable, Swept::power_cap);
  const std::set<double> clocks = settings_in(sifted.usable, Swept::clock);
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

/// Gives each trial its place on the axes that vary, and leaves out those that have none.
Result<void> place_on_axes(SiftedTrials& sifted, std::optional<Swept> given) {
  bool by_cap = settings_in(sifted.usable, Swept::power_cap).size() > 1;
  bool by_clock = settings_in(sifted.usable, Swept::clock).size() > 1;
  const std::set<std::string> params = params_that_vary(sifted.usable);
  sifted.several_axes = !params.empty() || (by_cap && by_clock);
  if (!sifted.several_axes) {
    const auto found = find_swept(sifted, given);
    if (!found) return failure_of(found);
    by_cap = *found == Swept::power_cap;
    by_clock = *found == Swept::clock;
  }
  if (by_cap != by_clock) sifted.swept = by_cap ? Swept::power_cap : Swept::clock;
  leave_out(sifted, [&](const Trial& trial) {
    if (by_cap && !trial.point.power_cap_w) return unread_unless(false, names_of(Swept::power_cap).noun);
    if (by_clock && !trial.point.clock_mhz) return unread_unless(false, names_of(Swept::clock).noun);
    const auto lacking = std::find_if(params.begin(), params.end(), [&](const std::string& name) {
      return !trial.point.params.contains(name);
    });
    if (lacking != params.end()) return unread_unless(false, *lacking);
    return unread_unless(sifted.several_axes || sifted.swept, "setting");
  });
  for (Trial& trial : sifted.usable) {
    trial.varied = {by_cap ? trial.point.power_cap_w : Figure(), by_clock ? trial.point.clock_mhz : Figure()};
    for (const std::string& name : params) trial.varied.params[name] = trial.point.params.at(name);
  }
  return {};
}

/// A label may name a setting or a single round. Two that each run through settings name two sweeps.
Result<void> check_labels(SiftedTrials& sifted) {
  std::map<std::string, std::set<OperatingPoint>> settings_by_label;
  std::map<OperatingPoint, std::set<std::string>> labels_by_setting;
  for (const Trial& trial : sifted.usable) {
    settings_by_label[trial.label].insert(trial.varied);
    labels_by_setting[trial.varied].insert(trial.label);
  }
  std::vector<std::string> sweeps;
  for (const auto& [label, settings] : settings_by_label) {
    if (settings.size() > 1) sweeps.push_back(label);
  }
  // Over several axes, a label may name one of them, as "700W" does. Two workloads would meet at a point.
  const bool meet = std::any_of(labels_by_setting.begin(), labels_by_setting.end(),
                                [](const auto& each) { return each.second.size() > 1; });
  if (sweeps.size() > 1 && (meet || !sifted.several_axes)) {
    return fail("the rounds mix workloads: the labels {} each span several settings; give one label's rounds",
                some_of(sweeps));
  }
  for (const auto& [setting, labels] : labels_by_setting) {
    if (labels.size() == 1) continue;
    sifted.warnings.push_back({Warn::different_labels,
                               {},
                               fmt::format("at {}, rounds with the labels {} are averaged as repeats",
                                           setting.text(), some_of({labels.begin(), labels.end()}))});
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
  if (!kind && !sifted.usable.front().varied.params.empty())
    sifted.warnings.push_back({Warn::work_uncounted,
                               {},
                               "no work is counted, so totals are compared, as if every round did the same "
                               "work; count it with --work or --preset"});
  if (!kind) return {};
  leave_out(sifted, [&](const Trial& trial) {
    const bool idle = trial.work.contains(*kind) && trial.work.at(*kind) <= 0;
    return idle ? std::optional(Defect{Warn::round_idle, "it counted no " + wording::spaced(*kind)})
                : std::nullopt;
  });
  leave_out(sifted, [&](const Trial& trial) {
    return unread_unless(!trial.work_in_doubt.contains(*kind),
                         "cost for each " + wording::unit_of_work(*kind));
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
  if (uncounted != nullptr && !amounts.empty() &&
      *amounts.rbegin() <= *amounts.begin() * (1 + kSameWorkWithin)) {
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
  if (const auto placed = place_on_axes(sifted, swept); !placed) return failure_of(placed);
  if (sifted.usable.empty()) return sifted;
  const auto checked = check_labels(sifted).and_then([&] { return choose_unit_of_work(sifted); });
  if (!checked) return failure_of(checked);
  if (sifted.swept) warn_if_other_setting_comes_and_goes(sifted);
  return sifted;
}

}  // namespace wattlap
