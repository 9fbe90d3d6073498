#include "report/limiter.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"

namespace wattlap {

std::optional<std::string> combined_limiter(const std::vector<std::optional<std::string>>& limiters) {
  std::map<std::string, std::size_t> counts;
  for (const auto& limiter : limiters) {
    if (!limiter) return std::nullopt;
    for (const std::string_view cause : split(*limiter, '/')) ++counts[std::string(cause)];
  }
  if (counts.empty()) return std::nullopt;
  std::vector<std::string> causes;
  causes.reserve(counts.size());
  for (const auto& [cause, count] : counts) causes.push_back(cause);
  std::stable_sort(causes.begin(), causes.end(),
                   [&](const auto& a, const auto& b) { return counts[a] > counts[b]; });
  return join(causes, "/");
}

}  // namespace wattlap
