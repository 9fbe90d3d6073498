#pragma once

#include "daemon/node.hpp"
#include "daemon/server/server.hpp"

namespace wattlap {

/// Acts on a client's request, and answers it now or later. Throws if it is of the wrong shape.
Result<void> serve_request(Node& node, const nlohmann::json& request,
                           const std::shared_ptr<Connection>& client);

/// The part of it for the verbs that begin with "target".
Result<void> serve_target_request(Node& node, const nlohmann::json& request,
                                  const std::shared_ptr<Connection>& client);

}  // namespace wattlap
