#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace sim {

/// Files that are replaced whole, and only when their text changes. For one thread.
class TextFiles {
 public:
  /// `draft` is a free name on the same file system.
  explicit TextFiles(std::filesystem::path draft) : draft_(std::move(draft)) {}

  void write(const std::filesystem::path& file, const std::string& text);
  bool has(const std::filesystem::path& file) const { return written_.contains(file); }

 private:
  std::filesystem::path draft_;
  std::map<std::string, std::string> written_;
};

std::string whole(double value);

}  // namespace sim
