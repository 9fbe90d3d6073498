#pragma once

#include <memory>
#include <thread>

#include "device/source.hpp"

namespace wattlap::amdsmi {

/// Checks our reading of the driver's table against amd-smi's, on a thread of its own.
///
/// amd-smi reads the same table. So each of its values must lie among those that we read there just before,
/// during and just after its call. If one does not, we decode that table wrongly.
class Witness {
 public:
  /// `on_disagreement` is called once, on the witness's thread, when a second call has confirmed one.
  Witness(const SourceOptions& options, std::vector<Card> cards,
          std::function<void(const PollFlag& cancel)> on_disagreement);
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  /// Kills a call that is under way.
  ~Witness();

  /// A difference counts from the first call that shows it, until the next shows none.
  WitnessResult witness_result() const;

  /// Raised once there is a verdict, or the first call has failed.
  const PollFlag& has_result() const;

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
  std::thread thread_;
};

}  // namespace wattlap::amdsmi
