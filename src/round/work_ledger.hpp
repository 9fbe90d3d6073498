#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/saved.hpp"
#include "round/window_tally.hpp"

namespace wattlap {

/// Later windows are summed into one entry after these.
constexpr std::size_t kMostWindowsListed = 1000;

/// Windows count from 0.
using WindowNumber = std::int64_t;

constexpr std::size_t place_of(WindowNumber window) {
  return std::min(static_cast<std::size_t>(window), kMostWindowsListed);
}

/// A count of this name is no work.
constexpr std::string_view kFailedRequests = "failed_requests";

/// What a benchmark says that it did.
struct Counts {
  std::map<std::string, double> work;
  std::map<std::string, double> latency_ms;  ///< Over several runs, the highest: percentiles do not add.

  void note_latency(const std::string& name, double ms);
  Counts& operator+=(const Counts& other);

  WATTLAP_SAVED(work, latency_ms)
};

/// Where a count came from. One benchmark may tell of its work in several ways, and then the later here
/// counts.
enum class Origin { output, result_file, option, mark };

/// One kind of work in a round.
struct KindOfWork {
  double amount = 0;
  std::vector<std::size_t> windows;  ///< The places of those that did it.
  bool windows_known = true;
};

struct RoundWork {
  std::map<std::string, KindOfWork> kinds;
  std::map<std::string, double> latency_ms;
  std::vector<Counts> by_window;
};

/// Keeps each count with the window that it belongs to.
class WorkLedger {
 public:
  void add(Origin origin, WindowNumber window, const Counts& counts);

  /// A total: for all windows, or for all of one name.
  void add_total(Origin origin, const Counts& counts, const std::optional<std::string>& window_name = {});

  /// A count of this kind came that may or may not be a window's.
  void mark_unplaced(Origin origin, const std::string& kind) { books_[origin].unplaced.insert(kind); }

  void forget(Origin origin) { books_.erase(origin); }
  void forget(Origin origin, const std::string& kind);
  bool has(Origin origin, WindowNumber window, const std::string& kind) const;

  RoundWork sort_into(const std::vector<WindowTally>& windows) const;

  WATTLAP_SAVED(books_)

 private:
  /// How many of the windows past the list reported a kind.
  struct Unlisted {
    WindowNumber last = 0;
    std::int64_t count = 0;

    WATTLAP_SAVED(last, count)
  };

  struct Book {
    std::map<std::size_t, Counts> by_window;
    std::map<std::string, Unlisted> unlisted;
    std::map<std::optional<std::string>, Counts> totals;
    std::set<std::string> unplaced;

    WATTLAP_SAVED(by_window, unlisted, totals, unplaced)
  };

  static RoundWork sort_book(const Book& book, const std::vector<WindowTally>& windows);
  bool may_cover_earlier_windows(const KindOfWork& kind, const std::vector<WindowTally>& windows) const;

  std::map<Origin, Book> books_;
};

}  // namespace wattlap
