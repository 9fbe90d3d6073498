#pragma once

#include <nlohmann/json_fwd.hpp>

#include "daemon/metrics/cache.hpp"

namespace wattlap {

/// One client's way through the cache.
class Watcher {
 public:
  struct Wish {
    std::vector<std::pair<int, std::size_t>> numbers_and_slots;
    Duration interval{};
    std::optional<Duration> since;  ///< Without it, the first reading is the latest.
  };

  Watcher(const Cache& cache, Duration sampled_every, Wish wish);

  /// Nothing if it has caught up.
  std::optional<LiveReading> next();

 private:
  const Cache& cache_;
  Wish wish_;
  Duration slack_;
  Instant due_;
  Cache::Index after_last_ = 0;
};

void to_json(nlohmann::json& document, const LiveReading& reading);
void from_json(const nlohmann::json& document, LiveReading& reading);

}  // namespace wattlap
