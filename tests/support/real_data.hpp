#pragma once

#include <filesystem>
#include <string>

#include "base/environment.hpp"

namespace wattlap {

/// A folder of other people's published captures, which is not part of the project and may be absent.
inline std::filesystem::path real_data(const std::string& folder) {
  const std::string beside_checkout = variable("WATTLAP_SOURCE_DIR").value_or(".") + "/../shared/data";
  return std::filesystem::path(variable("WATTLAP_REAL_DATA").value_or(beside_checkout)) / folder;
}

}  // namespace wattlap
