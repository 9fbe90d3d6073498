#pragma once

#include <string>
#include <vector>

namespace sim {

/// Acts as amd-smi for the node that this process was started under: its flags, its pace, its
/// errors and its exit statuses, for the node's ROCm generation.
int act_as_amd_smi(const std::vector<std::string>& arguments);

}  // namespace sim
