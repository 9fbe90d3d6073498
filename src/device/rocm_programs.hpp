#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace wattlap {

/// On PATH, then in ROCm's usual folders, the newest first.
std::optional<std::string> find_rocm_program(std::string_view program);

}  // namespace wattlap
