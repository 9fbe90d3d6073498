#include "launch/job_step.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "launch/mark_protocol.hpp"

namespace wattlap {
namespace {

TEST(JobStep, FindsANodesTasksInSlurmsList) {
  EXPECT_EQ(tasks_on_node("2(x3),1", 2), 2U);
  EXPECT_EQ(tasks_on_node("2(x3),1", 3), 1U);
  EXPECT_EQ(tasks_on_node("2(x3),1", 4), std::nullopt);
}

TEST(JobStep, TasksJoinOnlyIfTheyShareAStepAndAReport) {
  Environment task{{"SLURM_JOB_ID", "7"}, {"SLURM_LOCALID", "0"}, {"SLURM_STEP_TASKS_PER_NODE", "2"}};
  EXPECT_FALSE(job_step_of(task, "a.json"));
  task["SLURM_STEP_ID"] = "1";
  const std::string address = job_step_of(task, "a.json").value().address;
  task["SLURM_LOCALID"] = "1";
  EXPECT_EQ(job_step_of(task, "./a.json").value().address, address);
  EXPECT_NE(job_step_of(task, "b.json").value().address, address);
}

TEST(MarkProtocol, ARefusedMarkKeepsItsPhase) {
  const std::string line = R"({"phase": "finished", "work": {"tokens": -1}})";
  EXPECT_FALSE(decode_mark(line));
  EXPECT_EQ(salvage_mark(line).value().phase, Phase::finished);
  EXPECT_FALSE(salvage_mark(R"({"phase": "lunch"})"));
}

}  // namespace
}  // namespace wattlap
