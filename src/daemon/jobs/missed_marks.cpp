#include "daemon/jobs/missed_marks.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/file.hpp"
#include "base/json_text.hpp"
#include "base/log.hpp"
#include "base/output_file.hpp"
#include "guardian/json.hpp"
#include "launch/mark_protocol.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kLongestMissedMark = 65536;
constexpr std::size_t kMostMissedMarks = 10'000;
constexpr std::string_view kMarkSuffix = ".mark";

std::string link_beside(const std::string& socket) {
  return socket + ".marks";
}

std::string own_folder_at(const std::string& socket) {
  return fmt::format("{}/{}", link_beside(socket), geteuid());
}

std::optional<SentMark> read_mark(const std::string& path, uid_t user) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status {};
  nlohmann::json document;
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != user ||
      !parse_json(read_rest(file, kLongestMissedMark).value_or(""), document))
    return std::nullopt;
  try {
    return SentMark{document.at("job").get<std::string>(),
                    decode_mark(document.at("mark").get<std::string>()).value(),
                    document.at("sent_ns").get<std::int64_t>(),
                    document.at("gave_up_ns").get<std::int64_t>(),
                    document.at("id").get<std::uint64_t>(),
                    document.value("owner", nlohmann::json()).get<std::optional<uid_t>>()};
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace

bool can_leave_marks(const std::string& socket) {
  return access(own_folder_at(socket).c_str(), W_OK | X_OK) == 0;
}

Result<void> leave_mark(const std::string& socket, const SentMark& sent) {
  const std::string text = json_line({{"job", sent.job},
                                      {"mark", encode_mark(sent.mark)},
                                      {"sent_ns", sent.sent_ns},
                                      {"gave_up_ns", sent.gave_up_ns},
                                      {"id", sent.id},
                                      {"owner", sent.owner}});
  const std::string path = fmt::format("{}/{:x}{}", own_folder_at(socket), sent.id, kMarkSuffix);
  auto left =
      OutputFile::prepare(path).and_then([&](const OutputFile& file) { return file.write(text, false); });
  // Even a full disk may have room for an empty file, which tells the daemon that a mark was lost.
  if (!left) mknod(path.c_str(), S_IFREG | 0600, 0);
  return left;
}

MissedMarks::MissedMarks(const StateFolder& state, const std::string& socket)
    : folder_(std::filesystem::absolute(state.path_of("missed_marks"))) {
  const std::string link = link_beside(socket);
  std::error_code error;
  const bool linked = std::filesystem::read_symlink(link, error) == folder_;
  was_reachable_ = linked && is_folder(folder_);
  if (!linked && !error) unlink(link.c_str());
  const auto folder = StateFolder::open(folder_);
  is_reachable_ = folder && (linked || symlink(folder_.c_str(), link.c_str()) == 0);
  if (!is_reachable_)
    log::warning(fmt::format("marks that find no daemon will be lost, because '{}' cannot be made: {}", link,
                             folder ? errno_text() : folder.error().message));
  make_folder_for(geteuid());
}

void MissedMarks::make_folder_for(uid_t user) const {
  const std::string path = fmt::format("{}/{}", folder_, user);
  if (is_reachable_ && mkdir(path.c_str(), 0700) == 0 &&
      lchown(path.c_str(), user, static_cast<gid_t>(-1)) != 0)
    rmdir(path.c_str());
}

MissedMarks::Found MissedMarks::read(uid_t user) const {
  Found found{user};
  std::error_code error;
  std::size_t count = 0;
  for (std::filesystem::directory_iterator entry(fmt::format("{}/{}", folder_, user), error), end;
       !error && entry != end; entry.increment(error)) {
    if (++count > kMostMissedMarks) {
      found.some_unread = true;
      break;
    }
    // Anything else is a mark that is still being written.
    if (entry->path().extension() != kMarkSuffix) continue;
    auto sent = read_mark(found.files.emplace_back(entry->path()), user);
    if (sent) found.marks.push_back(std::move(*sent));
    found.some_unread = found.some_unread || !sent;
  }
  return found;
}

}  // namespace wattlap
