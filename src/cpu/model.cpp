#include "cpu/model.hpp"

#include <algorithm>
#include <cmath>

namespace wattlap {

std::vector<double> PowerLaw::joules_per_event(const std::vector<double>& rates) const {
  std::vector<double> joules = linear;
  for (std::size_t index = 0; index < joules.size(); ++index) {
    if (rates[index] > 0) joules[index] += root[index] / std::sqrt(rates[index]);
  }
  return joules;
}

bool CpuModel::has_root_terms() const {
  return std::any_of(laws.begin(), laws.end(), [](const auto& entry) {
    const std::vector<double>& root = entry.second.root;
    return std::count(root.begin(), root.end(), 0.0) < std::ssize(root);
  });
}

PowerLaw CpuModel::law_at(double frequency_mhz) const {
  const auto above = laws.lower_bound(frequency_mhz);
  if (above == laws.begin()) return above->second;
  PowerLaw law = std::prev(above)->second;
  if (above == laws.end()) return law;
  const double below_mhz = std::prev(above)->first;
  const double along = (frequency_mhz - below_mhz) / (above->first - below_mhz);
  law.intercept_w = std::lerp(law.intercept_w, above->second.intercept_w, along);
  for (std::size_t index = 0; index < law.linear.size(); ++index) {
    law.linear[index] = std::lerp(law.linear[index], above->second.linear[index], along);
    law.root[index] = std::lerp(law.root[index], above->second.root[index], along);
  }
  return law;
}

}  // namespace wattlap
