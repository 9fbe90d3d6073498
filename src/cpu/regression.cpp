#include "cpu/regression.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "cpu/least_squares.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kMostInnerFolds = 10;
constexpr std::size_t kMostFrequencies = 32;

enum class Curve { straight, concave_load, all_concave };

struct FitForm {
  bool relative = false;  ///< Errors count as shares of power, and each workload counts alike.
  bool by_frequency = false;
  Curve curve = Curve::straight;
  bool non_negative = false;
};

/// The rows of one workload at one frequency. Their columns are 1, the rates, their roots, and power.
struct RowBlock {
  std::array<LinearSystem, 2> systems;  ///< Plain, and weighted for relative errors.
  std::vector<double> sums;
};

using WorkloadBlocks = std::map<double, RowBlock>;
using Workloads = std::vector<const WorkloadBlocks*>;
using Laws = std::map<double, PowerLaw>;

/// Each block is reduced once, so the many fits that follow cost nothing for each row.
std::map<std::string, WorkloadBlocks> blocks_of(const TrainingTable& table, bool by_frequency) {
  std::map<std::string, double> rows_in;
  for (const std::string& workload : table.workloads) ++rows_in[workload];
  std::map<std::string, WorkloadBlocks> workloads;
  for (std::size_t row = 0; row < table.power_w.size(); ++row) {
    std::vector<double> cells{1};
    for (const RateColumn& column : table.columns) cells.push_back(column.rates[row]);
    for (const RateColumn& column : table.columns) cells.push_back(std::sqrt(column.rates[row]));
    cells.push_back(table.power_w[row]);
    RowBlock& block = workloads[table.workloads[row]][by_frequency ? table.frequency_mhz[row] : 0];
    block.sums.resize(cells.size());
    const double weight = 1 / (table.power_w[row] * std::sqrt(rows_in[table.workloads[row]]));
    for (std::size_t column = 0; column < cells.size(); ++column) {
      block.sums[column] += cells[column];
      block.systems[0].cells.push_back(cells[column]);
      block.systems[1].cells.push_back(cells[column] * weight);
    }
  }
  for (auto& [name, blocks] : workloads) {
    for (auto& [mhz, block] : blocks) {
      for (LinearSystem& system : block.systems)
        system = LinearSystem{block.sums.size(), std::move(system.cells)}.reduced();
    }
  }
  return workloads;
}

double error_on(const WorkloadBlocks& workload, Laws laws) {
  const CpuModel model{.laws = std::move(laws)};
  double predicted = 0;
  double measured = 0;
  for (const auto& [mhz, block] : workload) {
    const PowerLaw law = model.law_at(mhz);
    const auto rates = block.sums.begin() + 1;
    predicted += law.intercept_w * block.sums.front() +
                 std::inner_product(law.linear.begin(), law.linear.end(), rates, 0.0) +
                 std::inner_product(law.root.begin(), law.root.end(), rates + std::ssize(law.linear), 0.0);
    measured += block.sums.back();
  }
  return std::abs(predicted / measured - 1);
}

/// The predictor that best stands for how loaded the machine is.
std::size_t load_column(const TrainingTable& table) {
  for (const std::string_view name : {"cycles", "cpu_time", "cpu_busy_pct", "instructions"}) {
    for (std::size_t index = 0; index < table.columns.size(); ++index) {
      if (table.columns[index].name == name) return index;
    }
  }
  return 0;
}

/// Fits any form to one set of workloads.
class Trainer {
 public:
  Trainer(Workloads workloads, std::size_t predictors, std::size_t load)
      : workloads_(std::move(workloads)), predictors_(predictors), load_(load) {}

  Laws fit(const FitForm& form) {
    std::vector<std::size_t> columns(1 + predictors_ * (form.curve == Curve::all_concave ? 2 : 1));
    std::iota(columns.begin(), columns.end(), 0);
    if (form.curve == Curve::concave_load) columns.push_back(1 + predictors_ + load_);
    Laws laws;
    for (const auto& [mhz, system] : systems_for(form)) {
      const std::vector<double> solution = system.solve(columns, form.non_negative);
      std::vector<double> terms(1 + 2 * predictors_);
      for (std::size_t index = 0; index < columns.size(); ++index) terms[columns[index]] = solution[index];
      const auto roots = terms.end() - static_cast<std::ptrdiff_t>(predictors_);
      laws[mhz] = {terms.front(), {terms.begin() + 1, roots}, {roots, terms.end()}};
    }
    return laws;
  }

  /// Each is tried on workloads that it was not fitted to. An earlier, plainer form wins a tie.
  FitForm choose(const std::vector<FitForm>& forms) const {
    if (forms.size() == 1) return forms.front();
    std::vector<double> errors(forms.size());
    const std::size_t folds = std::min(workloads_.size(), kMostInnerFolds);
    for (std::size_t fold = 0; fold < folds; ++fold) {
      Trainer rest = without([&](std::size_t index) { return index % folds == fold; });
      for (std::size_t form = 0; form < forms.size(); ++form) {
        const Laws laws = rest.fit(forms[form]);
        for (std::size_t index = fold; index < workloads_.size(); index += folds)
          errors[form] += error_on(*workloads_[index], laws);
      }
    }
    std::size_t best = 0;
    for (std::size_t form = 1; form < forms.size(); ++form) {
      if (errors[form] < errors[best] - 1e-9) best = form;
    }
    return forms[best];
  }

  template <typename Test>
  Trainer without(Test is_left_out) const {
    Workloads rest;
    for (std::size_t index = 0; index < workloads_.size(); ++index) {
      if (!is_left_out(index)) rest.push_back(workloads_[index]);
    }
    return {std::move(rest), predictors_, load_};
  }

 private:
  const std::map<double, LinearSystem>& systems_for(const FitForm& form) {
    std::map<double, LinearSystem>& systems = systems_[{form.relative, form.by_frequency}];
    if (!systems.empty()) return systems;
    for (const WorkloadBlocks* workload : workloads_) {
      for (const auto& [mhz, block] : *workload)
        systems[form.by_frequency ? mhz : 0].append(block.systems.at(form.relative ? 1 : 0));
    }
    for (auto& [mhz, system] : systems)
      system = LinearSystem{2 * predictors_ + 2, std::move(system.cells)}.reduced();
    return systems;
  }

  Workloads workloads_;
  std::size_t predictors_;
  std::size_t load_;
  std::map<std::pair<bool, bool>, std::map<double, LinearSystem>> systems_;
};

/// Each of a few frequencies needs rows enough for a fit of its own.
bool can_fit_each_frequency(const TrainingTable& table) {
  std::map<double, std::size_t> rows_at;
  for (const double mhz : table.frequency_mhz) ++rows_at[mhz];
  return rows_at.size() >= 2 && rows_at.size() <= kMostFrequencies &&
         std::all_of(rows_at.begin(), rows_at.end(),
                     [&](const auto& at) { return at.second >= 2 * table.columns.size() + 4; });
}

std::vector<FitForm> tuned_forms(bool frequencies) {
  std::vector<FitForm> forms;
  for (const Curve curve : {Curve::straight, Curve::concave_load, Curve::all_concave}) {
    for (unsigned choice = 0; choice < (frequencies ? 8U : 4U); ++choice) {
      forms.push_back({.relative = (choice & 1U) != 0,
                       .by_frequency = (choice & 4U) != 0,
                       .curve = curve,
                       .non_negative = (choice & 2U) != 0});
    }
  }
  // With free signs, so many terms cancel each other, and go far astray on a workload unlike the rest.
  std::erase_if(forms,
                [](const FitForm& form) { return form.curve == Curve::all_concave && !form.non_negative; });
  return forms;
}

std::string in_words(const FitForm& form, const std::string& load) {
  std::vector<std::string> words{form.relative ? "least relative squares" : "least squares"};
  if (form.non_negative) words.emplace_back("non-negative");
  if (form.curve == Curve::concave_load) words.push_back("concave in " + load);
  if (form.curve == Curve::all_concave) words.emplace_back("concave in every predictor");
  if (form.by_frequency) words.emplace_back("for each frequency");
  return join(words, ", ");
}

}  // namespace

Regression regress(const TrainingTable& table, bool tuned) {
  const bool frequencies = tuned && can_fit_each_frequency(table);
  const std::vector<FitForm> forms = tuned ? tuned_forms(frequencies) : std::vector<FitForm>(1);
  const std::map<std::string, WorkloadBlocks> blocks = blocks_of(table, frequencies);
  Workloads workloads;
  for (const auto& [name, workload] : blocks) workloads.push_back(&workload);
  const std::size_t load = load_column(table);
  Trainer all(workloads, table.columns.size(), load);
  const FitForm form = all.choose(forms);
  Regression result{all.fit(form), in_words(form, table.columns[load].name)};

  Validation& validation = result.validation;
  for (const auto& [name, workload] : blocks) {
    Trainer rest = all.without([&](std::size_t index) { return index == validation.errors.size(); });
    const double error = validation.errors[name] = error_on(workload, rest.fit(rest.choose(forms)));
    validation.mean_error += error / static_cast<double>(blocks.size());
    if (error >= validation.max_error)
      std::tie(validation.max_error, validation.worst_workload) = std::pair(error, name);
  }
  return result;
}

}  // namespace wattlap
