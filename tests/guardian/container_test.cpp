#include "guardian/container.hpp"

#include <gtest/gtest.h>

namespace wattlap {
namespace {

bool outlives_container(const std::string& mounts) {
  return is_mounted_in("/run/wattlap", "600 500 0:50 / / rw master:1 - overlay overlay rw\n" + mounts);
}

constexpr const char* kOwnRun = "601 600 0:51 / /run rw - tmpfs tmpfs rw\n";
constexpr const char* kHostsFolder = "602 600 0:25 /wattlap /run/wattlap rw shared:5 - tmpfs tmpfs rw\n";

TEST(MountedIn, AContainersOwnFileSystemsGoWithIt) {
  EXPECT_FALSE(outlives_container(""));
  EXPECT_FALSE(outlives_container(kOwnRun));
  EXPECT_FALSE(is_mounted_in("/run/wattlap", "600 500 8:1 /containers/a / rw - btrfs /dev/sda1 rw\n"));
}

TEST(MountedIn, AFolderOrADiskFromTheHostStays) {
  EXPECT_TRUE(outlives_container(kHostsFolder));
  EXPECT_TRUE(outlives_container("602 600 8:1 /volumes/a /run rw - ext4 /dev/sda1 rw\n"));
  EXPECT_TRUE(outlives_container("602 600 8:2 / /run/wattlap rw - ext4 /dev/sda2 rw\n"));
}

TEST(MountedIn, TheDeepestMountDecidesAndOfEqualOnesTheLast) {
  EXPECT_TRUE(outlives_container(std::string(kHostsFolder) + kOwnRun));
  EXPECT_FALSE(
      outlives_container(std::string(kHostsFolder) + "603 602 0:52 / /run/wattlap rw - tmpfs tmpfs rw\n"));
}

TEST(MountedIn, ANameThatOnlyBeginsAlikeDoesNotCount) {
  EXPECT_FALSE(outlives_container("602 600 8:1 /a /run/watt rw - ext4 /dev/sda1 rw\n"));
  EXPECT_FALSE(outlives_container("602 600 8:1 /a /run/wattlap/inner rw - ext4 /dev/sda1 rw\n"));
}

TEST(MountedIn, BrokenLinesAreSkipped) {
  EXPECT_FALSE(is_mounted_in("/run/wattlap", ""));
  EXPECT_FALSE(outlives_container("602 600 8:1 /a /run/wattlap rw -\n- -\n"));
}

}  // namespace
}  // namespace wattlap
