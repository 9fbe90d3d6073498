#pragma once

#include "daemon/node.hpp"

namespace wattlap {

/// The body of /metrics. `node` is null until the cards have been found. What is unread or stale is left out.
std::string metrics_text(const Node* node, std::int64_t clients_dropped, bool names_jobs);

}  // namespace wattlap
