#include "daemon/jobs/missed_marks.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/file.hpp"
#include "base/json_text.hpp"
#include "launch/mark_protocol.hpp"

namespace wattlap {
namespace {

constexpr const char* kMissedMarksFolder = "missed_marks";
constexpr std::size_t kLongestMissedMark = 65536;
constexpr std::time_t kSecondsToWriteAMark = 10;

std::optional<SentMark> sent_mark_in(std::string_view text) {
  nlohmann::json document;
  if (!parse_json(text, document)) return std::nullopt;
  try {
    const auto mark = decode_mark(document.at("mark").get<std::string>());
    if (!mark) return std::nullopt;
    return SentMark{document.at("id").get<std::string>(), *mark, document.at("sent_ns").get<std::int64_t>()};
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace

Result<void> leave_mark(const std::string& socket, const SentMark& sent) {
  const std::string path = fmt::format("{}/{}-{}", missed_marks_link(socket), sent.sent_ns, getpid());
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  // The daemon may be another user's. Nobody else can list the folder.
  if (!file || fchmod(file.get(), 0644) != 0) return fail("{}: {}", missed_marks_link(socket), errno_text());
  return write_all(
      file.get(),
      json_line({{"id", sent.job}, {"mark", encode_mark(sent.mark)}, {"sent_ns", sent.sent_ns}}) + '\n');
}

Result<void> MissedMarks::offer(const StateFolder& state, const std::string& socket,
                                std::optional<gid_t> group) {
  const std::string path = std::filesystem::absolute(state.path_of(kMissedMarksFolder));
  const std::string link = missed_marks_link(socket);
  mkdir(path.c_str(), 0700);
  const Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  std::error_code error;
  const bool linked = std::filesystem::read_symlink(link, error) == path;
  if (!linked && !error) unlink(link.c_str());
  if (!folder || fchown(folder.get(), geteuid(), group.value_or(getegid())) != 0 ||
      fchmod(folder.get(), group ? 01730 : 01733) != 0 ||
      (!linked && symlink(path.c_str(), link.c_str()) != 0))
    return fail("'{}' cannot be made: {}", link, errno_text());
  return {};
}

MissedMarks::MissedMarks(const StateFolder& state) : folder_(state.path_of(kMissedMarksFolder)) {}

std::vector<MissedMarks::Found> MissedMarks::read() const {
  std::vector<Found> found;
  for (const std::string& name : list_folder(folder_)) {
    const Descriptor file(
        open((folder_ + '/' + name).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    struct stat status {};
    // A second link could pass another user's file off as a mark of theirs.
    const bool is_plain =
        file && fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1;
    const std::string text = is_plain ? read_rest(file, kLongestMissedMark).value_or("") : "";
    if (!text.ends_with('\n') && std::abs(std::time(nullptr) - status.st_ctime) < kSecondsToWriteAMark)
      continue;
    found.push_back({name, status.st_uid, sent_mark_in(text)});
  }
  const auto time_of = [](const Found& each) { return each.sent ? each.sent->sent_ns : 0; };
  std::sort(found.begin(), found.end(),
            [&](const Found& a, const Found& b) { return time_of(a) < time_of(b); });
  return found;
}

void MissedMarks::remove(const std::string& file) const {
  std::remove((folder_ + '/' + file).c_str());
}

}  // namespace wattlap
