#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "base/result.hpp"

namespace wattlap {

enum class Phase { boot, warmup, measured, finished, eval };

constexpr std::array<std::string_view, 5> kPhaseNames{"boot", "warmup", "measured", "finished", "eval"};

constexpr std::size_t index_of(Phase phase) {
  return static_cast<std::size_t>(phase);
}

constexpr std::string_view name_of(Phase phase) {
  return kPhaseNames[index_of(phase)];
}

inline Result<Phase> parse_phase(std::string_view text) {
  for (std::size_t index = 0; index < kPhaseNames.size(); ++index) {
    if (kPhaseNames[index] == text) return static_cast<Phase>(index);
  }
  return fail("'{}' is not a phase; use boot, warmup, measured, finished or eval", text);
}

}  // namespace wattlap
