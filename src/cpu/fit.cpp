#include "cpu/fit.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "cpu/events.hpp"
#include "cpu/predictor_choice.hpp"
#include "cpu/regression.hpp"
#include "cpu/topology.hpp"
#include "report/wording.hpp"

namespace wattlap {
namespace {

Result<void> check_size(const TrainingTable& table, bool tuned) {
  const std::size_t rows_needed = table.columns.size() + 2;
  if (table.power_w.size() < rows_needed) {
    return fail("too few rows: it has {}, and {} and an intercept need {}", table.power_w.size(),
                counted(table.columns.size(), "predictor"), rows_needed);
  }
  const std::size_t workloads = std::set(table.workloads.begin(), table.workloads.end()).size();
  const std::size_t workloads_needed = tuned ? 4 : 2;
  if (workloads < workloads_needed)
    return fail("too few workloads: it has {}, and testing on those left out needs {}", workloads,
                workloads_needed);
  if (std::count(table.power_w.begin(), table.power_w.end(), table.power_w.front()) ==
      std::ssize(table.power_w))
    return fail("power_w is constant; is the meter stuck?");
  return {};
}

void warn_of_model(const TrainingTable& table, Fit& fit) {
  const CpuModel& model = fit.model;
  std::vector<std::string> uncountable;
  std::vector<std::string> negative;
  for (std::size_t index = 0; index < model.predictors.size(); ++index) {
    const Predictor& predictor = model.predictors[index];
    if (!predictor.event) uncountable.push_back(predictor.name);
    const auto is_negative = [&](const auto& entry) {
      return entry.second.linear[index] < 0 && entry.second.root[index] == 0;
    };
    if (std::any_of(model.laws.begin(), model.laws.end(), is_negative)) negative.push_back(predictor.name);
  }
  if (!table.cpu)
    fit.warnings.push_back(
        {Warn::cpu_assumed,
         {},
         "the table has no cpu column, so it is taken to be from this machine's: " + *model.cpu});
  if (!uncountable.empty())
    fit.warnings.push_back(
        {Warn::event_unknown, {}, "this machine has no event for " + wording::listed(uncountable)});
  if (!negative.empty()) {
    fit.warnings.push_back(
        {Warn::negative_coefficient,
         {},
         fmt::format("the fit gives {} a negative cost, so trust its total more than its breakdown",
                     wording::listed(negative))});
  }
}

Result<Fit> fit_table(TrainingTable table, const FitOptions& options) {
  Fit fit;
  const auto sound = check_size(table, options.tuned).and_then([&] {
    if (!options.table.predictors.empty()) return check_predictors(table);
    return thin_predictors(table, options.registers ? *options.registers : counter_registers(), fit.warnings);
  });
  if (!sound) return failure_of(sound);
  Regression regression = regress(table, options.tuned);
  fit.model = {.cpu = table.cpu.value_or(cpu_identity()),
               .reference = table.reference,
               .method = options.tuned ? "tuned" : "ols",
               .form = std::move(regression.form),
               .rows = table.power_w.size(),
               .laws = std::move(regression.laws),
               .validation = std::move(regression.validation)};
  for (const RateColumn& column : table.columns) {
    const auto event = find_event(column.name);
    const auto [least, most] = std::minmax_element(column.rates.begin(), column.rates.end());
    // This CPU's own event for a name may not be that of the CPU in the table.
    const bool is_known = event && fit.model.cpu == cpu_identity();
    fit.model.predictors.push_back(
        {column.name, is_known ? std::optional(event->name) : std::nullopt, Interval{*least, *most}});
  }
  warn_of_model(table, fit);
  return fit;
}

}  // namespace

Result<Fit> fit_cpu_model(const std::string& table_path, FitOptions options) {
  options.table.wants_frequency = options.tuned;
  auto fit = read_training_table(table_path, options.table).and_then([&](TrainingTable table) {
    return fit_table(std::move(table), options);
  });
  if (!fit) return fail("{}: {}", table_path, fit.error().message);
  return fit;
}

}  // namespace wattlap
