#include "cpu/predictor_choice.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cpu/events.hpp"
#include "cpu/least_squares.hpp"
#include "report/wording.hpp"

namespace wattlap {
namespace {

/// Tables are rounded, so a column that is made of others still differs from them in its last digits.
constexpr double kLeastIndependentShare = 1e-6;

struct UselessColumn {
  std::size_t index = 0;
  std::string why;
};

std::optional<UselessColumn> first_useless(const TrainingTable& table) {
  LinearSystem system{table.columns.size() + 1};
  for (std::size_t row = 0; row < table.power_w.size(); ++row) {
    system.cells.push_back(1);
    for (const RateColumn& column : table.columns) system.cells.push_back(column.rates[row]);
  }
  system = system.reduced();
  std::vector<std::size_t> earlier{0};
  for (std::size_t index = 0; index < table.columns.size(); earlier.push_back(++index)) {
    const auto follows_from = [&](const std::vector<std::size_t>& others) {
      return system.independent_share(index + 1, others) < kLeastIndependentShare;
    };
    const std::string& name = table.columns[index].name;
    if (follows_from({0}))
      return UselessColumn{index, name + " is constant, so the intercept cannot be told from it"};
    if (!follows_from(earlier)) continue;
    std::vector<std::string> needed;
    for (std::size_t other = 1; other < earlier.size(); ++other) {
      std::vector<std::size_t> without = earlier;
      std::erase(without, other);
      if (!follows_from(without)) needed.push_back(table.columns[other - 1].name);
    }
    return UselessColumn{index, fmt::format("{} is collinear with {}", name, wording::listed(needed))};
  }
  return std::nullopt;
}

double correlation(const std::vector<double>& a, const std::vector<double>& b) {
  const auto count = static_cast<double>(a.size());
  const double mean_a = std::accumulate(a.begin(), a.end(), 0.0) / count;
  const double mean_b = std::accumulate(b.begin(), b.end(), 0.0) / count;
  double together = 0;
  double spread_a = 0;
  double spread_b = 0;
  for (std::size_t row = 0; row < a.size(); ++row) {
    together += (a[row] - mean_a) * (b[row] - mean_b);
    spread_a += (a[row] - mean_a) * (a[row] - mean_a);
    spread_b += (b[row] - mean_b) * (b[row] - mean_b);
  }
  return spread_a > 0 && spread_b > 0 ? std::abs(together) / std::sqrt(spread_a * spread_b) : 0;
}

/// Nothing once the rest fit.
std::optional<UselessColumn> most_redundant(const TrainingTable& table, std::size_t registers) {
  std::vector<std::size_t> hardware;
  std::size_t needed = 0;
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    const auto event = find_event(table.columns[index].name);
    const std::size_t taken = event ? event->registers : 1;
    needed += taken;
    if (taken > 0) hardware.push_back(index);
  }
  if (needed <= registers || hardware.size() < 2) return std::nullopt;
  std::tuple<double, std::size_t, std::size_t> closest{-1, 0, 0};
  for (const std::size_t a : hardware) {
    for (const std::size_t b : hardware) {
      if (a < b)
        closest = std::max(closest, {correlation(table.columns[a].rates, table.columns[b].rates), a, b});
    }
  }
  auto [alike, kept, dropped] = closest;
  if (correlation(table.columns[kept].rates, table.power_w) <
      correlation(table.columns[dropped].rates, table.power_w))
    std::swap(kept, dropped);
  return UselessColumn{dropped,
                       fmt::format("{} is correlated with {} (r = {:.2f}), and the CPU has {} registers",
                                   table.columns[dropped].name, table.columns[kept].name, alike, registers)};
}

}  // namespace

Result<void> check_predictors(const TrainingTable& table) {
  if (const auto useless = first_useless(table))
    return fail("{}; leave it out of --predictors", useless->why);
  return {};
}

Result<void> thin_predictors(TrainingTable& table, std::size_t registers, std::vector<Warning>& warnings) {
  for (;;) {
    auto useless = first_useless(table);
    if (!useless) useless = most_redundant(table, registers);
    if (!useless) return {};
    if (table.columns.size() == 1) return fail("no predictor is left: {}", useless->why);
    warnings.push_back({Warn::predictor_dropped, {}, useless->why + ", so it is left out"});
    table.columns.erase(table.columns.begin() + static_cast<std::ptrdiff_t>(useless->index));
  }
}

}  // namespace wattlap
