#pragma once

#include <sys/types.h>

#include "base/clock.hpp"
#include "device/settings.hpp"
#include "guardian/state_folder.hpp"

namespace wattlap {

/// On whose behalf a card is locked.
struct Holder {
  pid_t pid = 0;
  bool brief = false;  ///< It will let go in a moment, so it is worth waiting for.
};

/// The right to change one card. It ends with this process, however that ends. Readers never take it.
class CardLock {
 public:
  /// A holder that is about to let go gets `patience`. Otherwise this fails at once, as
  /// device_or_resource_busy and with the holder's pid.
  static Result<CardLock> take(const StateFolder& folder, const CardRef& card, Holder holder,
                               Duration patience);

  void announce(Holder holder) const;

 private:
  explicit CardLock(Descriptor file) : file_(std::move(file)) {}

  Descriptor file_;
};

}  // namespace wattlap
