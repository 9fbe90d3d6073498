#include <gtest/gtest.h>

#include <bit>

#include "device/nvml/library.hpp"

namespace wattlap::nvml {
namespace {

TEST(NvmlFields, AreDecodedByTheirTypeAndTheirOwnCode) {
  const auto decoded = [](int type, std::uint64_t bits, Code code = kSuccess) {
    return value_of({.value_type = type, .code = code, .bits = bits});
  };
  EXPECT_EQ(decoded(kUnsigned, 0xDEADBEEF00000007U), 7U);
  EXPECT_EQ(decoded(kUnsigned16, 0xDEADBEEFDEAD0007U), 7U);
  EXPECT_EQ(decoded(kUnsigned64, 7'015'662'857'000U), 7'015'662'857'000U);
  EXPECT_EQ(decoded(kDouble, std::bit_cast<std::uint64_t>(68'920.0)), 68'920U);
  EXPECT_EQ(decoded(kUnsigned, 7, kNotSupported), std::nullopt);
  EXPECT_EQ(decoded(kSigned, 0xFFFFFFF8U), std::nullopt);
  EXPECT_EQ(decoded(kSigned64, 9'223'372'036'854'775'792U), std::nullopt) << "a blank code";
  EXPECT_EQ(decoded(99, 7), std::nullopt);
}

TEST(NvmlFields, TheRenumberedOnesAreChosenByDriverVersion) {
  const auto thermal_id = [](const char* version) {
    return hardware_slowdown_fields(version).value_or(std::pair{0U, 0U}).first;
  };
  EXPECT_EQ(thermal_id("570.148.08"), 0U);
  EXPECT_EQ(thermal_id("575.51.03"), 252U);
  EXPECT_EQ(thermal_id("580.65.06"), 252U);
  EXPECT_EQ(thermal_id("580.76.05"), 0U) << "between the two known versions";
  EXPECT_EQ(thermal_id("580.82.07"), 270U);
  EXPECT_EQ(thermal_id("580.105.08"), 270U);
  EXPECT_EQ(thermal_id(""), 0U);
}

}  // namespace
}  // namespace wattlap::nvml
