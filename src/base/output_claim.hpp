#pragma once

#include <string>

#include "base/descriptor.hpp"

namespace wattlap {

/// Keeps other wattlaps from writing a file for as long as it lasts.
///
/// The file itself is replaced with each write, so the lock is on a hidden file beside it. A killed holder
/// leaves that behind, unlocked, and the next one removes it.
class OutputClaim {
 public:
  /// Fails, as device_or_resource_busy, if another process has it.
  static Result<OutputClaim> take(const std::string& path);

  OutputClaim(OutputClaim&&) = default;
  OutputClaim& operator=(OutputClaim&&) = delete;
  ~OutputClaim();

 private:
  OutputClaim(std::string lock_path, Descriptor lock)
      : lock_path_(std::move(lock_path)), lock_(std::move(lock)) {}

  std::string lock_path_;
  Descriptor lock_;
  Descriptor folder_;
};

}  // namespace wattlap
