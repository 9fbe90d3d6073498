// The documents that amd-smi prints, as each ROCm generation shapes them.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "amd_smi_call.hpp"

namespace sim {

/// The blocks asked for, by their long flags, such as "--power".
using Sections = std::set<std::string>;

/// `views[card]` is the node as it was when that card was read.
std::string metric_document(const std::vector<Node>& views, const Gpus& gpus, const Sections& sections);
std::string static_document(const Node& node, const Gpus& gpus, const Sections& sections);
std::string process_document(const Node& node, const Gpus& gpus);
std::string bad_pages_document(const Node& node, const Gpus& gpus);
std::string xgmi_document(const Node& node, const Gpus& gpus);
std::string list_document(const Node& node, const Gpus& gpus);

}  // namespace sim
