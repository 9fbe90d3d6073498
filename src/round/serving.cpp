#include "round/serving.hpp"

#include "base/numbers.hpp"

namespace wattlap {
namespace {

constexpr double kServingVramFraction = 0.10;
constexpr double kServingBusyFraction = 0.10;

}  // namespace

bool was_busy(const CardTally& card) {
  const auto mean = card.gpu_busy_fraction.values.mean();
  return mean && round_to(mean->value, 9) >= kServingBusyFraction;
}

bool never_worked(const CardTally& card) {
  const auto peak = card.gpu_busy_fraction.values.max();
  return peak && *peak < kWorkingBusyFraction;
}

Role role_of(const CardTally& card, bool named, const FigureRules& rules) {
  if (named || was_busy(card)) return Role::serving;
  if (std::max(card.vram_fraction.values.max(), card.closing_vram_fraction) >= kServingVramFraction) {
    return never_worked(card) ? Role::serving_by_vram_alone : Role::serving;
  }
  return rules.covers(card.vram_fraction) || rules.covers(card.gpu_busy_fraction) ? Role::idle
                                                                                  : Role::undecided;
}

}  // namespace wattlap
