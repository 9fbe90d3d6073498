#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/result.hpp"

namespace wattlap {

constexpr std::size_t kMebibyte = std::size_t{1} << 20U;

/// The whole file. One past `limit` is refused without being read. The error does not repeat the path.
Result<std::string> read_file(const std::string& path, std::size_t limit = kMebibyte);

/// The names in a folder, unsorted; none if it cannot be read.
std::vector<std::string> list_folder(const std::string& path);

/// Whether two paths lead to one file, be it there yet or not.
bool same_file(const std::string& first, const std::string& second);

/// The way to `path` from the folder that holds `neighbour`.
std::string path_relative_to_file(const std::string& path, const std::string& neighbour);

}  // namespace wattlap
