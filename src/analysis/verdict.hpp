// What the figures mean, in a few plain sentences.
#pragma once

#include <string>
#include <vector>

#include "analysis/comparison.hpp"
#include "report/report.hpp"

namespace wattlap {

std::vector<std::string> verdict_on(const Comparison& comparison);
std::vector<std::string> verdict_on(const Report& report);

/// The metrics that stand for speed and for energy: for each unit of work, where the rounds count any.
std::string speed_metric(const Comparison& comparison);
std::string energy_metric(const Comparison& comparison);

}  // namespace wattlap
