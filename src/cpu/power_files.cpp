#include "cpu/power_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/log.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"

namespace wattlap {

Result<std::unique_ptr<PowerFiles>> PowerFiles::start(const PowerFileOptions& options,
                                                      const std::string& sysfs_root) {
  auto model = load_cpu_model(*options.model_path);
  if (!model) return failure_of(model);
  auto files = std::make_unique<PowerFiles>(options, std::move(*model), sysfs_root);
  if (const auto& cores = files->sensor_.cores(); !cores)
    return fail(kNoAnswer, "--cpu-model: {}", cores.error().message);
  if (const auto claimed = files->claim(); !claimed) return fail("--smi-dir: {}", claimed.error().message);
  files->ticker_.emplace(Worker::Pace{options.interval, options.interval, false},
                         [self = files.get()](const PollFlag& /*cancel*/) { self->publish(); });
  return files;
}

PowerFiles::PowerFiles(PowerFileOptions options, CpuModel model, const std::string& sysfs_root)
    : options_(std::move(options)),
      root_(options_.folder.value_or(kDefaultSmiFolder)),
      sensor_(std::move(model), sysfs_root, online_cpus()) {}

PowerFiles::~PowerFiles() {
  ticker_.reset();
  if (!claim_) return;
  for (const std::string& path : files_) unlink(path.c_str());
  unlink((root_ + "/system/sensor").c_str());
  for (auto folder = folders_.rbegin(); folder != folders_.rend(); ++folder) rmdir(folder->c_str());
}

/// Fine-grained power shows what other users compute.
bool PowerFiles::set_rights(int descriptor, mode_t mode) const {
  return (!options_.group || fchown(descriptor, static_cast<uid_t>(-1), *options_.group) == 0) &&
         fchmod(descriptor, options_.readable_by_all ? mode : mode & ~07U) == 0;
}

Result<void> PowerFiles::make_folder(const std::string& path) {
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST)
    return fail("cannot make '{}': {}", path, errno_text());
  const Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status {};
  if (!folder || fstat(folder.get(), &status) != 0 || status.st_uid != geteuid())
    return fail("'{}' is not a folder of this user's", path);
  if (!set_rights(folder.get(), 0755)) return fail("cannot set the rights of '{}': {}", path, errno_text());
  folders_.push_back(path);
  return {};
}

Result<void> PowerFiles::claim() {
  std::error_code ignored;
  std::filesystem::create_directories(root_, ignored);
  if (auto made = make_folder(root_ + "/system"); !made) return made;
  Descriptor sensor(
      open((root_ + "/system/sensor").c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  struct flock whole_file {
    .l_type = F_WRLCK
  };
  if (!sensor) return fail("cannot write in '{}': {}", root_, errno_text());
  if (fcntl(sensor.get(), F_OFD_SETLK, &whole_file) != 0)
    return fail("another daemon publishes in '{}'", root_);
  claim_ = std::move(sensor);
  std::vector<std::string> names;
  for (const Predictor& predictor : sensor_.model()->predictors) names.push_back(printable(predictor.name));
  if (ftruncate(claim_.get(), 0) != 0 || !set_rights(claim_.get(), 0644) ||
      !write_all(claim_.get(), fmt::format("estimate from {}\n", join(names, ",")))) {
    return fail("cannot write in '{}': {}", root_, errno_text());
  }
  std::vector<std::string> wanted{root_ + "/system/power", root_ + "/cpu"};
  for (const int cpu : sensor_.cpus()) {
    wanted.insert(wanted.end(),
                  {fmt::format("{}/cpu/cpu{}", root_, cpu), fmt::format("{}/cpu/cpu{}/power", root_, cpu)});
    files_.push_back(wanted.back() + "/core");
  }
  files_.push_back(root_ + "/system/power/uncore");
  for (const std::string& path : wanted) {
    if (auto made = make_folder(path); !made) return made;
  }
  for (const std::string& path : files_) unlink(path.c_str());
  return {};
}

/// What is unread has no file.
void PowerFiles::replace(const std::string& path, std::optional<double> watts) {
  const std::string draft = path + ".new";
  const Descriptor file(
      watts ? open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600) : -1);
  if (file && set_rights(file.get(), 0644) && write_all(file.get(), fmt::format("{:.3f}\n", *watts)) &&
      rename(draft.c_str(), path.c_str()) == 0) {
    return;
  }
  if (!std::exchange(has_complained_, true))
    log::warning(
        fmt::format("'{}' is withheld: {}", path, watts ? errno_text() : "the sensor gave no figure"));
  unlink(draft.c_str());
  unlink(path.c_str());
}

void PowerFiles::publish() {
  const CpuReading reading = sensor_.read();
  for (std::size_t core = 0; core + 1 < files_.size(); ++core) {
    const Figure joules = reading.cores_j ? Figure(total_of((*reading.cores_j)[core])) : std::nullopt;
    replace(files_[core], rounded_ratio(joules, reading.seconds()));
  }
  replace(files_.back(), rounded_ratio(reading.uncore_j, reading.seconds()));
  for (const Warning& warning : sensor_.caveats().warnings()) {
    if (caveats_told_.insert(warning.code.name()).second) log::warning(warning.message);
  }
}

}  // namespace wattlap
