#include <gmock/gmock.h>

#include "daemon/jobs/open_jobs.hpp"

namespace wattlap {
namespace {

TEST(JobQuota, OtherUsersCannotUseUpAUsersFirstJobs) {
  EXPECT_TRUE(check_job_quota(255, 999, false));
  EXPECT_FALSE(check_job_quota(256, 256, false));
  EXPECT_FALSE(check_job_quota(16, 1000, false));
  EXPECT_TRUE(check_job_quota(15, 1000, false));
  EXPECT_FALSE(check_job_quota(0, 4000, false));
  EXPECT_TRUE(check_job_quota(0, 4000, true));
}

}  // namespace
}  // namespace wattlap
