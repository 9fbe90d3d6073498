#include "daemon/job_files.hpp"

#include "daemon/state_file.hpp"

namespace wattlap {

Result<void> JobFiles::write(const std::string& name, std::string content) {
  Result<void> written = folder_->write(name, content);
  unsaved_.erase(name);
  if (!written) unsaved_[name] = std::move(content);
  return written;
}

Result<void> JobFiles::append(const std::string& name, const std::string& lines) {
  if (unsaved_.contains(name)) return write(name, unsaved_.at(name) + lines);
  Result<void> appended = lines.empty() ? Result<void>() : folder_->append(name, lines);
  if (appended) return appended;
  const auto earlier = folder_->read(name, kLargestStateFile);
  unsaved_[name] = earlier.value_or(std::nullopt).value_or("") + lines;
  const auto ignored = folder_->remove(name);
  return appended;
}

Result<void> JobFiles::remove(const std::string& name) {
  unsaved_.erase(name);
  return folder_->remove(name);
}

Result<void> JobFiles::retry() {
  for (; !unsaved_.empty(); unsaved_.erase(unsaved_.begin())) {
    if (auto written = folder_->write(unsaved_.begin()->first, unsaved_.begin()->second); !written)
      return written;
  }
  return {};
}

}  // namespace wattlap
