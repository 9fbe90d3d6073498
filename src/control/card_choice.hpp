#pragma once

#include "device/backend.hpp"
#include "device/settings.hpp"
#include "launch/run_options.hpp"
#include "launch/signals.hpp"

namespace wattlap {

struct CardChoice {
  const Backend* backend = nullptr;
  std::vector<CardRef> cards;
};

/// The cards of the round's scope. Unlike reading, this fails wherever there is doubt which they are.
Result<CardChoice> choose_cards_to_change(const CardOptions& options, const SignalInbox& signals);

}  // namespace wattlap
