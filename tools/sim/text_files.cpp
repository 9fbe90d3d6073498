#include "text_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <utility>

namespace sim {

void TextFiles::write(const std::filesystem::path& file, const std::string& text) {
  const auto [known, is_new] = written_.try_emplace(file, text);
  if (!is_new && std::exchange(known->second, text) == text) return;
  if (is_new) create_directories(file.parent_path());
  std::ofstream(draft_) << text << (text.empty() ? "" : "\n");
  // A rename over a file makes ext4 write the new one to disk, which an exchange does not.
  if (renameat2(AT_FDCWD, draft_.c_str(), AT_FDCWD, file.c_str(), RENAME_EXCHANGE) == 0) {
    unlink(draft_.c_str());
    return;
  }
  std::error_code removed_by_a_test;
  rename(draft_, file, removed_by_a_test);
}

std::string whole(double value) {
  return fmt::format("{:.0f}", value);
}

}  // namespace sim
