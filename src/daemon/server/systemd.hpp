#pragma once

#include <string_view>

namespace wattlap {

/// Sends a line such as "READY=1" to the service manager, if one started us. See sd_notify(3).
void tell_service_manager(std::string_view news);

}  // namespace wattlap
