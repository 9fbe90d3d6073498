#pragma once

#include <map>
#include <memory>

#include "guardian/state_folder.hpp"

namespace wattlap {

/// More than the limits on windows and kinds of work let a job's file grow to.
constexpr std::size_t kLargestJobFile = std::size_t{1} << 30U;

/// The files of the jobs' folder. What the disk refuses is kept here, whole, until it takes it.
class JobFiles {
 public:
  explicit JobFiles(std::shared_ptr<const StateFolder> folder) : folder_(std::move(folder)) {}

  Result<void> write(const std::string& name, std::string content);

  /// Replaces a log with its compacted form. If the disk refuses, the old one still serves.
  Result<void> compact(const std::string& name, std::string content);

  /// If that fails, the log is withdrawn.
  Result<void> append(const std::string& name, const std::string& lines);

  /// After a write or an append that failed: a log that lacks a line would give wrong figures.
  void withdraw(const std::string& name) const { const auto ignored = folder_->remove(name); }

  Result<void> remove(const std::string& name);
  Result<void> retry();

 private:
  std::shared_ptr<const StateFolder> folder_;
  std::map<std::string, std::string> unsaved_;
};

}  // namespace wattlap
