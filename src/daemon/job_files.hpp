#pragma once

#include <map>
#include <memory>

#include "guardian/state_folder.hpp"

namespace wattlap {

/// The files of the jobs' folder. What the disk refuses is kept here, whole, until it takes it.
class JobFiles {
 public:
  explicit JobFiles(std::shared_ptr<const StateFolder> folder) : folder_(std::move(folder)) {}

  Result<void> write(const std::string& name, std::string content);

  /// A log that lacks a line would give wrong figures, so after a failure there is none on the disk.
  Result<void> append(const std::string& name, const std::string& lines);

  Result<void> remove(const std::string& name);
  Result<void> retry();

 private:
  std::shared_ptr<const StateFolder> folder_;
  std::map<std::string, std::string> unsaved_;
};

}  // namespace wattlap
