#pragma once

#include <optional>
#include <string>
#include <vector>

namespace wattlap {

/// "power", or "power/thermal" when they differ, the commonest first. Nothing if any is unread.
std::optional<std::string> combined_limiter(const std::vector<std::optional<std::string>>& limiters);

}  // namespace wattlap
