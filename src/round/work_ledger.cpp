#include "round/work_ledger.hpp"

#include <algorithm>
#include <set>

namespace wattlap {
namespace {

constexpr std::size_t kMostLatencies = 100;

/// Whatever `better` says of a kind or a latency replaces all that `work` had of it.
void overlay(RoundWork& work, const RoundWork& better) {
  for (const auto& [kind, sorted] : better.kinds) work.kinds[kind] = sorted;
  for (const auto& [name, ms] : better.latency_ms) work.latency_ms[name] = ms;
  for (std::size_t place = 0; place < work.by_window.size(); ++place) {
    Counts& counts = work.by_window[place];
    std::erase_if(counts.work, [&](const auto& entry) { return better.kinds.contains(entry.first); });
    std::erase_if(counts.latency_ms,
                  [&](const auto& entry) { return better.latency_ms.contains(entry.first); });
    counts += better.by_window[place];
  }
}

/// With no name, all of them.
std::vector<std::size_t> places_named(const std::optional<std::string>& name,
                                      const std::vector<WindowTally>& windows) {
  std::vector<std::size_t> places;
  // The windows past the list have lost their names.
  if (name && windows.size() > kMostWindowsListed) return places;
  for (std::size_t place = 0; place < windows.size(); ++place) {
    if (!name || windows[place].name == name) places.push_back(place);
  }
  return places;
}

}  // namespace

void Counts::note_latency(const std::string& name, double ms) {
  if (latency_ms.size() < kMostLatencies || latency_ms.contains(name))
    latency_ms[name] = std::max(latency_ms[name], ms);
}

Counts& Counts::operator+=(const Counts& other) {
  for (const auto& [kind, amount] : other.work) work[kind] += amount;
  for (const auto& [name, ms] : other.latency_ms) note_latency(name, ms);
  return *this;
}

void WorkLedger::add(Origin origin, WindowNumber window, const Counts& counts) {
  if (counts.work.empty() && counts.latency_ms.empty()) return;
  Book& book = books_[origin];
  book.by_window[place_of(window)] += counts;
  if (place_of(window) < kMostWindowsListed) return;
  for (const auto& [kind, amount] : counts.work) {
    Unlisted& unlisted = book.unlisted[kind];
    if (window > unlisted.last) unlisted = {window, unlisted.count + 1};
  }
}

void WorkLedger::add_total(Origin origin, const Counts& counts,
                           const std::optional<std::string>& window_name) {
  books_[origin].totals[window_name] += counts;
}

void WorkLedger::forget(Origin origin, const std::string& kind) {
  for (auto& [place, counts] : books_[origin].by_window) counts.work.erase(kind);
}

bool WorkLedger::has(Origin origin, WindowNumber window, const std::string& kind) const {
  const auto book = books_.find(origin);
  if (book == books_.end()) return false;
  const auto counts = book->second.by_window.find(place_of(window));
  if (counts == book->second.by_window.end() || !counts->second.work.contains(kind)) return false;
  return place_of(window) < kMostWindowsListed || book->second.unlisted.at(kind).last == window;
}

RoundWork WorkLedger::sort_book(const Book& book, const std::vector<WindowTally>& windows) {
  RoundWork work{.by_window = std::vector<Counts>(windows.size())};
  Counts all;
  const auto credit = [&](const Counts& counts, const std::vector<std::size_t>& places) {
    all += counts;
    if (places.size() == 1) work.by_window[places.front()] += counts;
    for (const auto& [kind, amount] : counts.work) {
      KindOfWork& sorted = work.kinds[kind];
      sorted.amount += amount;
      sorted.windows_known = sorted.windows_known && !places.empty();
      if (amount > 0) sorted.windows.insert(sorted.windows.end(), places.begin(), places.end());
    }
  };
  for (const auto& [place, counts] : book.by_window)
    credit(counts, place < windows.size() ? std::vector{place} : std::vector<std::size_t>());
  for (const auto& [kind, unlisted] : book.unlisted) {
    if (work.kinds.contains(kind) && (windows.empty() || unlisted.count != windows.back().count))
      work.kinds.at(kind).windows_known = false;
  }
  for (const auto& [name, counts] : book.totals) {
    credit(counts, places_named(name, windows));
  }
  for (auto& [kind, sorted] : work.kinds) {
    if (book.unplaced.contains(kind)) sorted.windows_known = false;
    std::sort(sorted.windows.begin(), sorted.windows.end());
    sorted.windows.erase(std::unique(sorted.windows.begin(), sorted.windows.end()), sorted.windows.end());
  }
  work.latency_ms = std::move(all.latency_ms);
  return work;
}

/// A window that reports nothing, before one of the same name that does: the count may be a total for both.
bool WorkLedger::may_cover_earlier_windows(const KindOfWork& kind,
                                           const std::vector<WindowTally>& windows) const {
  std::set<std::optional<std::string>> silent;
  auto next = kind.windows.begin();
  for (std::size_t place = 0; next != kind.windows.end(); ++place) {
    const auto reports_work = [&](const auto& entry) {
      const auto counts = entry.second.by_window.find(place);
      return counts != entry.second.by_window.end() && !counts->second.work.empty();
    };
    if (place == *next) {
      if (silent.contains(windows[*next++].name)) return true;
    } else if (std::none_of(books_.begin(), books_.end(), reports_work)) {
      silent.insert(windows[place].name);
    }
  }
  return false;
}

RoundWork WorkLedger::sort_into(const std::vector<WindowTally>& windows) const {
  RoundWork work{.by_window = std::vector<Counts>(windows.size())};
  for (const auto& [origin, book] : books_) overlay(work, sort_book(book, windows));
  for (auto& [name, kind] : work.kinds)
    kind.windows_known = kind.windows_known && !may_cover_earlier_windows(kind, windows);
  return work;
}

}  // namespace wattlap
