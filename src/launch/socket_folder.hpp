#pragma once

#include <string>

#include "base/descriptor.hpp"
#include "base/result.hpp"

namespace wattlap {

/// A temporary folder that only this user can enter, to hold one round's socket.
///
/// It is removed with this object. One left by a round that was killed outright is removed by the
/// user's next round.
class SocketFolder {
 public:
  static Result<SocketFolder> create();

  SocketFolder(SocketFolder&&) = default;
  SocketFolder& operator=(SocketFolder&&) = delete;
  ~SocketFolder();

  std::string socket_path() const;

 private:
  SocketFolder(std::string path, Descriptor lock) : path_(std::move(path)), lock_(std::move(lock)) {}

  std::string path_;
  Descriptor lock_;  ///< Held for as long as the round lives.
};

}  // namespace wattlap
