#pragma once

#include <string>

#include "inspect/examination.hpp"

namespace wattlap {

std::string doctor_text(const Examination& examination);
std::string doctor_json(const Examination& examination);

}  // namespace wattlap
