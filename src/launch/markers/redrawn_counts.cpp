#include "launch/markers/redrawn_counts.hpp"

namespace wattlap {

Result<double> RedrawnCounts::added_by(const Line& line, const std::string& kind, double count) {
  // No cursor goes further up than a tall screen.
  constexpr std::int64_t kMostRowsKept = 256;
  while (!shown_.empty() && shown_.begin()->first.first < line.row - kMostRowsKept)
    shown_.erase(shown_.begin());
  const std::size_t hash = std::hash<std::string_view>{}(line.text);
  const auto [entry, is_new] = shown_.try_emplace({line.row, kind}, Shown{hash, count});
  if (is_new) return count;
  Shown& shown = entry->second;
  const double rise = count - shown.count;
  const bool stands_for_no_reason = rise == 0 && count > 0 && !shown.has_risen && hash != shown.text_hash;
  if (rise < 0 || stands_for_no_reason)
    return fail("a line was redrawn with {:g} after {:g}, which is no running total", count, shown.count);
  shown = {hash, count, shown.has_risen || rise > 0};
  return rise;
}

}  // namespace wattlap
