#pragma once

#include "device/settings.hpp"
#include "launch/run_options.hpp"
#include "launch/signals.hpp"

namespace wattlap {

struct CardChoice {
  std::string source;  ///< Never "auto".
  std::vector<CardRef> cards;
};

/// The cards of the round's scope. Unlike reading, this fails wherever there is doubt which they are.
Result<CardChoice> choose_cards_to_change(const RunOptions& options, const SignalInbox& signals);

}  // namespace wattlap
