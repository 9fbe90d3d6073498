#include "analysis/operating_point.hpp"

#include <algorithm>
#include <tuple>

#include "base/numbers.hpp"
#include "base/text.hpp"
#include "report/wording.hpp"

namespace wattlap {

bool value_is_less(const std::string& a, const std::string& b) {
  const auto key = [](const std::string& value) {
    const Figure number = parse_number(value);
    return std::tuple(!number, number, std::string_view(value));
  };
  return key(a) < key(b);
}

std::string OperatingPoint::text() const {
  std::vector<std::string> parts;
  if (power_cap_w) parts.push_back(fmt::format("{} W", *power_cap_w));
  if (clock_mhz) parts.push_back(fmt::format("{} MHz", *clock_mhz));
  if (!params.empty()) parts.push_back(wording::assignments(params));
  return join(parts, ", ");
}

bool OperatingPoint::operator<(const OperatingPoint& other) const {
  if (power_cap_w != other.power_cap_w) return power_cap_w < other.power_cap_w;
  if (clock_mhz != other.clock_mhz) return clock_mhz < other.clock_mhz;
  return std::lexicographical_compare(params.begin(), params.end(), other.params.begin(), other.params.end(),
                                      [](const auto& a, const auto& b) {
                                        return a.first != b.first ? a.first < b.first
                                                                  : value_is_less(a.second, b.second);
                                      });
}

void keep_what_varies(const std::vector<OperatingPoint*>& points) {
  if (points.empty()) return;
  OperatingPoint shared = *points.front();
  for (const OperatingPoint* point : points) {
    if (point->power_cap_w != shared.power_cap_w) shared.power_cap_w.reset();
    if (point->clock_mhz != shared.clock_mhz) shared.clock_mhz.reset();
    std::erase_if(shared.params, [&](const auto& param) {
      return !point->params.contains(param.first) || point->params.at(param.first) != param.second;
    });
  }
  for (OperatingPoint* point : points) {
    if (shared.power_cap_w) point->power_cap_w.reset();
    if (shared.clock_mhz) point->clock_mhz.reset();
    for (const auto& param : shared.params) point->params.erase(param.first);
  }
}

}  // namespace wattlap
