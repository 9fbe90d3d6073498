#include "base/file.hpp"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <span>

#include "base/descriptor.hpp"

namespace wattlap {
namespace {

namespace fs = std::filesystem;

fs::path resolved(const std::string& path) {
  std::error_code error;
  const fs::path absolute = fs::absolute(path, error);
  fs::path canonical = fs::weakly_canonical(absolute, error);
  return error ? absolute : canonical;
}

}  // namespace

Result<std::string> read_file(const std::string& path, std::size_t limit) {
  return read_rest(Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)), limit);
}

Result<std::string> read_rest(const Descriptor& file, std::size_t limit) {
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0) return fail("{}", errno_text());
  const auto too_large = [&] { return fail("larger than the limit of {} MiB", limit / kMebibyte); };
  if (static_cast<std::size_t>(status.st_size) > limit) return too_large();

  std::string content;
  content.reserve(static_cast<std::size_t>(status.st_size));
  std::array<char, 32768> chunk;
  for (;;) {
    const ssize_t count = read(file.get(), chunk.data(), chunk.size());
    if (count == 0) return content;
    if (count < 0 && errno != EINTR) return fail("{}", errno_text());
    if (count > 0) content.append(chunk.data(), static_cast<std::size_t>(count));
    if (content.size() > limit) return too_large();
  }
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(path, error), end; !error && entry != end; entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  return names;
}

Result<std::vector<std::string>> find_files(const std::string& folder, std::string_view prefix,
                                            std::string_view suffix) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    std::error_code unknown;
    if (name.starts_with(prefix) && name.ends_with(suffix) && !entry->is_directory(unknown) &&
        !entry->is_other(unknown)) {
      paths.push_back(entry->path());
    }
  }
  if (error) return fail("it cannot all be searched: {}", error.message());
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::vector<std::string> paths_matching(const std::string& pattern) {
  glob_t found{};
  glob(pattern.c_str(), GLOB_BRACE, nullptr, &found);
  const std::span paths(found.gl_pathv, found.gl_pathc);
  std::vector<std::string> result(paths.begin(), paths.end());
  globfree(&found);
  return result;
}

std::string real_name_of(const std::string& path) {
  return resolved(path).filename();
}

bool is_folder(const std::string& path) {
  std::error_code error;
  return fs::is_directory(path, error);
}

bool is_regular_file(const std::string& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

std::optional<FileIdentity> identity_of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileIdentity{status.st_dev, status.st_ino};
}

std::string path_beside(const std::string& neighbour, const std::string& relative) {
  std::error_code error;
  return (fs::is_symlink(neighbour, error) ? resolved(neighbour) : fs::path(neighbour)).parent_path() /
         relative;
}

bool same_file(const std::string& first, const std::string& second) {
  std::error_code error;
  return fs::equivalent(first, second, error) || resolved(first) == resolved(second);
}

std::string path_relative_to_file(const std::string& path, const std::string& neighbour) {
  return resolved(path).lexically_relative(resolved(neighbour).parent_path());
}

}  // namespace wattlap
