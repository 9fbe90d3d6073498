#pragma once

#include <memory>

#include "base/output_file.hpp"
#include "base/worker.hpp"
#include "report/report.hpp"

namespace wattlap {

/// Writes a round's report: at its start, from time to time, and at its end.
class Publisher {
 public:
  explicit Publisher(OutputFile file) : file_(std::make_shared<OutputFile>(std::move(file))) {}

  /// Replaces whatever an earlier round left, so that CI can never archive that as this round's.
  Result<void> write_first(const Report& report) const { return write_first(*file_, report); }
  static Result<void> write_first(const OutputFile& file, const Report& report);

  /// In the background, and skipped while the last one is still being written.
  void write_checkpoint(const Report& report);

  /// If this fails the report goes to stderr, so that the round is not lost. Returns whether it was saved.
  bool write_final(const Report& report) const;

  bool writes_a_file() const { return file_->replaceable(); }
  const std::string& path() const { return file_->path(); }

 private:
  std::shared_ptr<const OutputFile> file_;
  Worker writer_;
};

}  // namespace wattlap
