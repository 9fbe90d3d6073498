#include "diag/finding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace wattlap::diag {

std::string_view name_of(Grade grade) {
  constexpr std::array<std::string_view, 4> kNames{"skip", "pass", "warn", "fail"};
  return kNames.at(static_cast<std::size_t>(grade));
}

std::size_t Diagnosis::count(Grade grade) const {
  return static_cast<std::size_t>(std::count_if(
      findings.begin(), findings.end(), [&](const Finding& each) { return each.outcome.grade == grade; }));
}

Grade Diagnosis::grade() const {
  if (count(Grade::fail) > 0) return Grade::fail;
  const bool tested = std::any_of(findings.begin(), findings.end(), [&](const Finding& each) {
    return each.level == level && each.outcome.grade != Grade::skip;
  });
  if (!tested || not_run) return Grade::skip;
  return count(Grade::warn) > 0 ? Grade::warn : Grade::pass;
}

std::string size_text(double bytes) {
  return bytes >= 0x1p30 ? fmt::format("{:.1f} GiB", bytes / 0x1p30)
                         : fmt::format("{:.4g} MiB", bytes / 0x1p20);
}

}  // namespace wattlap::diag
