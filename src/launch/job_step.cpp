#include "launch/job_step.hpp"

#include <unistd.h>

#include <filesystem>

#include "base/numbers.hpp"
#include "base/text.hpp"
#include "launch/mark_protocol.hpp"

namespace wattlap {

std::optional<std::size_t> tasks_on_node(std::string_view list, std::size_t node) {
  for (const std::string_view item : split(list, ',')) {
    const auto times = item.find("(x");
    const auto nodes = times == std::string_view::npos
                           ? 1
                           : parse_integer<std::size_t>(item.substr(times + 2, item.size() - times - 3));
    if (!nodes) return std::nullopt;
    if (node < *nodes) return parse_integer<std::size_t>(item.substr(0, times));
    node -= *nodes;
  }
  return std::nullopt;
}

std::optional<JobStep> job_step_of(const Environment& environment, const std::string& output_path) {
  const auto text = [&](std::string_view name) { return variable(name, environment).value_or(""); };
  const auto count = [&](std::string_view name) { return parse_integer<std::size_t>(text(name)); };
  const auto rank = local_rank_in(environment);
  if (!rank || variable(kSocketVariable, environment)) return std::nullopt;

  JobStep step{.local_rank = rank->number};
  std::string launch = text("SLURM_JOB_ID") + "." + text("SLURM_STEP_ID");
  if (rank->variable != "SLURM_LOCALID") {
    for (const char* name : {"MPI_LOCALNRANKS", "PALS_LOCAL_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE",
                             "OMPI_COMM_WORLD_LOCAL_SIZE", "LOCAL_WORLD_SIZE"}) {
      if (count(name)) step.local_tasks = count(name);
    }
  }
  if (step.local_tasks) {
    launch +=
        text("PMIX_NAMESPACE") + text("OMPI_MCA_ess_base_jobid") + text("PALS_APID") + text("MASTER_PORT");
  } else {
    // A batch script has a rank too, but no step. Many job scripts copy SLURM_LOCALID into LOCAL_RANK.
    if (text("SLURM_STEP_ID").empty() || parse_integer<int>(text("SLURM_LOCALID")) != rank->number)
      return std::nullopt;
    step.local_tasks = tasks_on_node(text("SLURM_STEP_TASKS_PER_NODE"), count("SLURM_NODEID").value_or(0));
  }
  if (step.local_tasks == 1U) return std::nullopt;
  std::error_code ignored;
  const std::string key =
      launch + std::filesystem::absolute(output_path, ignored).lexically_normal().string();
  step.address = '\0' + fmt::format("wattlap-{}-{:016x}", geteuid(), std::hash<std::string>{}(key));
  return step;
}

}  // namespace wattlap
