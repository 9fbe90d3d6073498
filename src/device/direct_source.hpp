#pragma once

#include <memory>

#include "device/source.hpp"

namespace wattlap {

/// Reads the cards through their driver, in calls that are quick unless they block for good.
///
/// `discover` is called first, once. After it, each of the others may have a thread of its own.
class Driver {
 public:
  virtual ~Driver() = default;

  /// Fails, with what to do about it, if there is no card.
  virtual Result<Inventory> discover() = 0;

  /// Before any read: only these of its cards are to be read.
  virtual void narrow_to(const std::vector<Card>& cards) = 0;

  /// The sample comes empty. Slow readings are to be taken afresh if `refresh` is set.
  virtual void sample(Sample& sample, bool refresh, bool with_counters) = 0;

  /// Sets `span`, `counters` and `error`.
  virtual void read_counters(EdgeRead& edge) = 0;

  virtual std::map<int, SlowReadings> read_slowly() = 0;
  virtual Status read_status(bool with_errors) = 0;
};

/// Bounds each of the driver's calls by `timeout`, and has the slow readings refreshed once a second
/// and after each edge.
std::unique_ptr<Source> make_direct_source(const Backend& backend, std::shared_ptr<Driver> driver,
                                           Duration timeout);

/// Whether one of these cards has a partition of this number.
bool has_partition(const std::vector<Card>& cards, int number);

/// A process's name, unless its id may mean another process here, as the host's does in a container.
std::optional<std::string> name_of_host_process(int pid);

}  // namespace wattlap
