#include "activity/busy_time.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "activity/readers.hpp"

namespace wattlap {
namespace {

TEST(MicrosecondsAsNs, KeepsEveryDigit) {
  EXPECT_EQ(microseconds_as_ns("1739836029603454.206"), 1739836029603454206);
  EXPECT_EQ(microseconds_as_ns("0"), 0);
  EXPECT_EQ(microseconds_as_ns("1.7"), 1700);
  EXPECT_EQ(microseconds_as_ns("1.6827258980822281e+15"), 1682725898082228100);
  EXPECT_EQ(microseconds_as_ns("5e-3"), 5);
  EXPECT_EQ(microseconds_as_ns("1.7599999999"), 1760);
}

TEST(MicrosecondsAsNs, RefusesWhatIsNoTime) {
  for (const char* text : {"", "-1", "NaN", "Infinity", "1e", "1e30", "99999999999999999999", "1.5x", ".5"})
    EXPECT_EQ(microseconds_as_ns(text), std::nullopt) << text;
}

TEST(BusyTime, AQueueThatOutlastsTheMarkOverrunsEvenIfTheMarkFallsInAGap) {
  const WorkRecords queue{{0, 99'000, WorkKind::kernel},
                          {101'000, 200'000, WorkKind::kernel},
                          {203'000, 300'000, WorkKind::kernel},
                          {900'000, 950'000, WorkKind::kernel}};
  EXPECT_EQ(BusyTime(queue, {{0, 100'000}}).in_window(0)->overrun_ns, 200'000);
  EXPECT_EQ(BusyTime(queue, {{0, 500'000}}).in_window(0)->overrun_ns, 0);
}

/// The model marks each busy nanosecond.
TEST(BusyTime, AgreesWithCountingEachNanosecond) {
  std::mt19937 random(1);
  const auto below = [&](int limit) {
    return static_cast<std::int64_t>(random() % static_cast<unsigned>(limit));
  };
  for (int trial = 0; trial < 500; ++trial) {
    const std::vector<NsSpan> windows{{below(20), 20 + below(20)}, {40 + below(20), 60 + below(40)}};
    WorkRecords records;
    std::vector<bool> busy(130);
    std::int64_t inside = 0;
    for (std::int64_t left = below(12); left > 0; --left) {
      const std::int64_t start = below(100);
      const std::int64_t end = start + 1 + below(25);
      records.emplace_back(start, end, WorkKind::copy);
      std::fill(busy.begin() + start, busy.begin() + end, true);
      const auto meets = [&](const NsSpan& window) { return start < window.end_ns && end > window.start_ns; };
      inside += std::any_of(windows.begin(), windows.end(), meets) ? 1 : 0;
    }
    const BusyTime time(records, windows);
    EXPECT_EQ(time.count(WorkKind::copy), inside);
    for (std::size_t index = 0; index < windows.size(); ++index) {
      const auto from = busy.begin() + windows[index].start_ns;
      const auto to = busy.begin() + windows[index].end_ns;
      const auto work = time.in_window(index);
      ASSERT_EQ(work ? work->busy_ns : 0, std::count(from, to, true));
      ASSERT_TRUE(!work || work->extent.start_ns == std::find(from, to, true) - busy.begin());
    }
    std::int64_t boxed = 0;
    for (const BusyBox& box : time.boxes({0, 130}, 5)) boxed += box.busy_ns;
    EXPECT_EQ(boxed, std::count(busy.begin(), busy.end(), true));
  }
}

}  // namespace
}  // namespace wattlap
