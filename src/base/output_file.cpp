#include "base/output_file.hpp"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

namespace wattlap {
namespace {

namespace fs = std::filesystem;

/// A hidden file beside the target, removed unless it was renamed.
struct Draft {
  explicit Draft(const std::string& target) {
    std::uint64_t unique = 0;
    if (getrandom(&unique, sizeof unique, GRND_NONBLOCK) < 0) unique = static_cast<std::uint64_t>(gettid());
    path = fs::path(target).replace_filename(fmt::format(".wattlap-{:016x}.tmp", unique));
    file = Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (file) unlink(path.c_str());
  }

  std::string path;
  Descriptor file;
};

Result<void> overwrite_in_place(const std::string& path, std::string_view content) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
  if (!file) return fail("{}", errno_text());
  return write_all(file.get(), content);
}

/// No descriptor if `path` names an ordinary file, or nothing.
Result<Descriptor> open_if_stream(const std::string& path) {
  if (path == "-") return Descriptor(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return Descriptor();
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat ours {};
    if (fstat(fd, &ours) == 0 && ours.st_dev == status.st_dev && ours.st_ino == status.st_ino) {
      return Descriptor(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    }
  }
  if (S_ISREG(status.st_mode)) return Descriptor();
  // Without O_NONBLOCK, a named pipe that nobody reads would hold us here for good.
  Descriptor stream(open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
  if (!stream) return fail("{}", errno == ENXIO ? "nothing reads from it" : errno_text());
  return stream;
}

}  // namespace

std::string follow_links(const std::string& link) {
  constexpr int kMostLinks = 40;
  fs::path path = link;
  std::error_code error;
  for (int hop = 0; hop < kMostLinks && fs::is_symlink(path, error); ++hop) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

Result<OutputFile> OutputFile::prepare(const std::string& path) {
  const auto refuse = [&](const std::string& why) { return fail("cannot write '{}': {}", path, why); };
  if (path.empty() || path.ends_with('/')) return refuse("that is not the name of a file");
  auto stream = open_if_stream(path);
  if (!stream) return refuse(stream.error().message);

  OutputFile output;
  output.path_ = path;
  output.stream_ = std::move(*stream);
  if (output.stream_) return output;

  output.target_ = follow_links(path);
  if (access(output.target_.c_str(), W_OK) != 0 && errno != ENOENT) return refuse(errno_text());
  const Draft trial(output.target_);
  if (!trial.file) return refuse(errno == ENOENT ? "its folder does not exist" : errno_text());
  return output;
}

Result<void> OutputFile::write(std::string_view content, bool durable) const {
  const auto written = stream_ ? write_all(stream_.get(), content) : replace(content, durable);
  if (!written) return fail("cannot write '{}': {}", path_, written.error().message);
  return {};
}

Result<void> OutputFile::replace(std::string_view content, bool durable) const {
  const Draft draft(target_);
  if (!draft.file) return fail("{}", errno_text());
  if (struct stat old{}; stat(target_.c_str(), &old) == 0) fchmod(draft.file.get(), old.st_mode & 0777U);
  if (auto written = write_all(draft.file.get(), content); !written) return written;
  if (durable && fdatasync(draft.file.get()) != 0 && errno != EINVAL) return fail("{}", errno_text());
  if (rename(draft.path.c_str(), target_.c_str()) == 0) return {};
  // A file mounted into a container on its own cannot be renamed over.
  if (errno == EBUSY) return overwrite_in_place(target_, content);
  return fail("{}", errno_text());
}

}  // namespace wattlap
