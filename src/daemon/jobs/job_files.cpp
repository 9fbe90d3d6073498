#include "daemon/jobs/job_files.hpp"

namespace wattlap {

Result<void> JobFiles::write(const std::string& name, std::string content) {
  Result<void> written = folder_->write(name, content);
  unsaved_.erase(name);
  if (!written) unsaved_[name] = std::move(content);
  return written;
}

Result<void> JobFiles::compact(const std::string& name, std::string content) {
  if (unsaved_.contains(name)) return write(name, std::move(content));
  const auto ignored = folder_->write(name, content);
  return {};
}

Result<void> JobFiles::append(const std::string& name, const std::string& lines) {
  if (unsaved_.contains(name)) return write(name, unsaved_.at(name) + lines);
  Result<void> appended = lines.empty() ? Result<void>() : folder_->append(name, lines);
  if (appended) return appended;
  const auto earlier = folder_->read(name, kLargestJobFile);
  unsaved_[name] = earlier.value_or(std::nullopt).value_or("") + lines;
  withdraw(name);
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
