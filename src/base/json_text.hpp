#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "base/result.hpp"

namespace wattlap {

constexpr int kDeepestJson = 64;

/// Parses a user's JSON document. The error says where it goes wrong, or that it is cut short.
Result<void> parse_json(std::string_view text, nlohmann::json& document);

}  // namespace wattlap
