#pragma once

#include "report/report.hpp"

namespace wattlap {

std::string health_text(const HealthReport& health);
std::string health_json(const HealthReport& health);

}  // namespace wattlap
