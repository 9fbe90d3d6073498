#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>

#include "base/file.hpp"
#include "guardian/state_folder.hpp"

namespace wattlap {

constexpr int kStateFormat = 1;
constexpr std::size_t kLargestStateFile = 64 * kMebibyte;

/// Gives a file that cannot be understood a new name, which no other has, and logs both.
Result<void> set_aside(const StateFolder& folder, const std::string& name, std::string_view why);

/// How many files in the folder have been set aside.
std::size_t count_set_aside(const StateFolder& folder);

/// Fails, as not_supported, for a later format: such a file is not corrupt, and is left as it is.
Result<void> check_state_format(const nlohmann::json& document, const std::string& path);

/// Hands the file's document to `decode`, which throws if it is of the wrong shape; the file is then set
/// aside. No file is no failure.
Result<void> load_state(const StateFolder& folder, const std::string& name,
                        const std::function<void(const nlohmann::json&)>& decode);

Result<void> save_state(const StateFolder& folder, const std::string& name, nlohmann::json document,
                        bool is_private = false);

}  // namespace wattlap
