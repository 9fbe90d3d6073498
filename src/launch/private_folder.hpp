#pragma once

#include <string>

#include "base/descriptor.hpp"
#include "base/result.hpp"

namespace wattlap {

/// A temporary folder that only this user can enter, for one round's socket or its traces.
///
/// It is removed with this object. One left by a round that was killed outright is removed by the
/// user's next round.
class PrivateFolder {
 public:
  static Result<PrivateFolder> create();

  PrivateFolder(PrivateFolder&&) = default;
  PrivateFolder& operator=(PrivateFolder&&) = delete;
  ~PrivateFolder();

  const std::string& path() const { return path_; }

 private:
  PrivateFolder(std::string path, Descriptor lock) : path_(std::move(path)), lock_(std::move(lock)) {}

  std::string path_;
  Descriptor lock_;  ///< Held for as long as the round lives.
};

}  // namespace wattlap
