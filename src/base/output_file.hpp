#pragma once

#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "base/result.hpp"

namespace wattlap {

/// Also follows a link whose target does not exist yet.
std::string follow_links(const std::string& link);

/// A file that is only ever replaced whole, so that no reader sees half of it.
///
/// A device, a pipe or one of our own standard streams cannot be replaced; those are written straight.
class OutputFile {
 public:
  /// Fails if the path could not be written. Changes nothing there. "-" is stdout.
  static Result<OutputFile> prepare(const std::string& path);

  /// False for a stream, which can take one document only.
  bool replaceable() const { return !stream_; }

  /// `durable` waits for the disk, so that a power cut leaves the old content or the new.
  Result<void> write(std::string_view content, bool durable = true) const;

  /// For a caller that writes piece by piece. No descriptor unless the path names a stream.
  Descriptor release_stream() && { return std::move(stream_); }

  /// As the user gave it.
  const std::string& path() const { return path_; }

 private:
  Result<void> replace(std::string_view content, bool durable) const;

  std::string path_;
  std::string target_;  ///< With symbolic links followed, so that a link stays a link.
  Descriptor stream_;
};

}  // namespace wattlap
