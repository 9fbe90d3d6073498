#include "launch/publisher.hpp"

#include <unistd.h>

#include "base/log.hpp"
#include "report/writer.hpp"

namespace wattlap {
namespace {

constexpr Duration kTimeForLastCheckpoint = std::chrono::seconds(30);

}  // namespace

Result<void> Publisher::write_first(const OutputFile& file, const Report& report) {
  // The command is waiting, and this report holds no figure that is worth a wait for the disk.
  return file.replaceable() ? file.write(to_json_text(report), false) : Result<void>();
}

void Publisher::write_checkpoint(const Report& report) {
  if (!file_->replaceable() || writer_.backlog() > 0) return;
  writer_.post([file = file_, report] {
    // A failure leaves the last checkpoint in place. If it lasts, the final write reports it.
    const auto ignored = file->write(to_json_text(report));
  });
}

bool Publisher::write_final(const Report& report) const {
  const std::string text = to_json_text(report);
  // A checkpoint that landed later would replace the final report.
  const Result<void> written = writer_.drain(Clock::now() + kTimeForLastCheckpoint)
                                   ? file_->write(text)
                                   : fail("cannot write '{}': its disk does not answer", path());
  if (written) return true;
  log::error(written.error().message + "; the report follows");
  const auto ignored = write_all(STDERR_FILENO, text);
  return false;
}

}  // namespace wattlap
