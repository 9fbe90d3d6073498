// Under srun or mpirun every task runs its own wattlap. Local rank 0 records for the node, and the
// others join it.
#pragma once

#include <optional>
#include <string>

#include "base/environment.hpp"

namespace wattlap {

struct JobStep {
  std::string address;  ///< An abstract socket's name, the same for all of this node's tasks.
  int local_rank = 0;
  std::optional<std::size_t> local_tasks;
};

/// Nothing outside a launcher, inside another round, or for a node's only task. Tasks that write to
/// different files are each recorded on their own.
std::optional<JobStep> job_step_of(const Environment& environment, const std::string& output_path);

/// One node's count in a list such as Slurm's "2(x3),1".
std::optional<std::size_t> tasks_on_node(std::string_view list, std::size_t node);

}  // namespace wattlap
