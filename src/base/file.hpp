#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/descriptor.hpp"
#include "base/result.hpp"

namespace wattlap {

constexpr std::size_t kMebibyte = std::size_t{1} << 20U;

/// The whole file. One past `limit` is refused without being read. The error does not repeat the path.
Result<std::string> read_file(const std::string& path, std::size_t limit = kMebibyte);

/// Likewise, for a file that is open already.
Result<std::string> read_rest(const Descriptor& file, std::size_t limit);

/// The names in a folder, unsorted; none if it cannot be read.
std::vector<std::string> list_folder(const std::string& path);

/// The files under `folder`, at any depth, whose names start and end so, sorted. Links to folders are
/// not followed.
Result<std::vector<std::string>> find_files(const std::string& folder, std::string_view prefix,
                                            std::string_view suffix);

/// Those that a glob matches, sorted.
std::vector<std::string> paths_matching(const std::string& pattern);

/// The last part of a path, once its links are followed.
std::string real_name_of(const std::string& path);

bool is_folder(const std::string& path);
bool is_regular_file(const std::string& path);

/// What tells one file from another, whatever the paths to them.
using FileIdentity = std::pair<std::uint64_t, std::uint64_t>;
std::optional<FileIdentity> identity_of(const std::string& path);

/// Where `relative` leads from the folder that holds `neighbour`.
std::string path_beside(const std::string& neighbour, const std::string& relative);

/// Whether two paths lead to one file, be it there yet or not.
bool same_file(const std::string& first, const std::string& second);

/// The way to `path` from the folder that holds `neighbour`.
std::string path_relative_to_file(const std::string& path, const std::string& neighbour);

}  // namespace wattlap
