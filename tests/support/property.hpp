#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <sstream>

namespace wattlap {

inline int pick(int low, int high) {
  return *rc::gen::noShrink(rc::gen::resize(100, rc::gen::inRange(low, high + 1)));
}

inline bool one_in(int times) {
  return pick(1, times) == times;
}

/// Seeded, so that a failure comes again.
inline void check_property(void (*property)(), int cases) {
  rc::detail::TestParams parameters;
  parameters.seed = 20260101;
  parameters.maxSuccess = cases;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters);
  std::ostringstream description;
  rc::detail::printResultMessage(result, description);
  // The long list of random numbers in between tells a reader nothing.
  const std::string text = description.str();
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << text.substr(text.rfind("\nint:") + 1);
}

}  // namespace wattlap
