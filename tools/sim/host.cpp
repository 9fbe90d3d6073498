#include "host.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <thread>

#include "shared_node.hpp"
#include "sysfs_tree.hpp"
#include "truth.hpp"

namespace sim {
namespace {

namespace fs = std::filesystem;

/// In memory where that can be, since the tables are rewritten a thousand times a second.
fs::path parent_folder() {
  return !std::getenv("TMPDIR") && access("/dev/shm", W_OK) == 0 ? "/dev/shm"
                                                                 : fs::absolute(fs::temp_directory_path());
}

class TemporaryFolder {
 public:
  TemporaryFolder() : path_(parent_folder() / "wattlap-sim-XXXXXX") {
    if (!mkdtemp(path_.data())) throw std::system_error(errno, std::generic_category(), path_);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

void show_node_to_children(const std::string& folder, const Node& node) {
  const fs::path self = fs::read_symlink("/proc/self/exe");
  fs::create_directory(folder + "/bin");
  fs::create_symlink(self, folder + "/bin/amd-smi");
  const char* path = std::getenv("PATH");
  setenv(
      "PATH",
      fmt::format("{}/bin:{}:{}", folder, path ? path : "/usr/bin:/bin", self.parent_path().string()).c_str(),
      1);
  setenv("WATTLAP_SYSFS_ROOT", (folder + "/sys").c_str(), 1);
  setenv(kNodeVariable, folder.c_str(), 1);
  // A face that the node lacks is named all the same, so that no real one of this machine stands in.
  setenv("WATTLAP_AMD_SMI", (folder + (node.has_amd_smi ? "/bin/amd-smi" : "/no-amd-smi")).c_str(), 1);
  const fs::path nvml = self.parent_path().parent_path() / "lib/wattlap/libwattlap-sim-nvml.so";
  setenv("WATTLAP_NVML_LIBRARY", node.has_nvml ? nvml.c_str() : (folder + "/no-nvml").c_str(), 1);
}

/// Plain files do not compute their content when read, so threads keep them up to date. The tables have
/// one to themselves, since rewriting text files can take several ticks.
std::array<std::jthread, 2> keep_up_to_date(SysfsTree& tree, const std::string& folder) {
  const auto repeat = [&](void (SysfsTree::*update)(const Node&), std::uint64_t Node::*shown,
                          double pause_sec) {
    return std::jthread([&tree, folder, update, shown, pause_sec](const std::stop_token& stop) {
      for (SharedNode shared(folder); !stop.stop_requested(); sleep_sec(pause_sec)) {
        const Node now = shared.snapshot();
        (tree.*update)(now);
        shared.with([&](Node& node) { node.*shown = now.tick; });
      }
    });
  };
  return {repeat(&SysfsTree::update_tables, &Node::tables_tick, kTickSec),
          repeat(&SysfsTree::update_text_files, &Node::text_files_tick, 10 * kTickSec)};
}

/// Returns the command's wait status. `started` is called once the signals are blocked.
int run_and_wait(std::vector<std::string> command, const std::function<void()>& started) {
  sigset_t watched;
  sigset_t original;
  sigemptyset(&watched);
  for (const int number : {SIGCHLD, SIGINT, SIGTERM, SIGHUP}) sigaddset(&watched, number);
  signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &watched, &original);

  std::vector<char*> argv(command.size() + 1);
  std::transform(command.begin(), command.end(), argv.begin(), [](std::string& word) { return word.data(); });
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child == 0) {
    sigprocmask(SIG_SETMASK, &original, nullptr);
    execvp(argv[0], argv.data());
    const int code = errno;
    fmt::print(stderr, "wattlap-sim: cannot run '{}': {}\n", argv[0], std::strerror(code));
    _exit(code == ENOENT ? 127 : 126);
  }
  started();
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t info{};
    // The terminal's signals have reached the command already.
    if (sigwaitinfo(&watched, &info) > 0 && info.si_signo != SIGCHLD && info.si_code != SI_KERNEL)
      kill(child, info.si_signo);
  }
  return status;
}

int run_on_node(Node node, const std::vector<std::string>& command, const std::string& truth_path) {
  const auto write_truth = [&](const std::string& text) {
    if (!truth_path.empty() && !(std::ofstream(truth_path) << text << std::flush)) {
      throw std::runtime_error("cannot write '" + truth_path + "'");
    }
  };
  write_truth("");
  const TemporaryFolder folder;
  show_node_to_children(folder.path(), node);
  SysfsTree tree(folder.path() + "/sys", node);
  node.origin_ns = monotonic_ns();
  SharedNode::create(folder.path(), node);
  SharedNode shared(folder.path());
  std::array<std::jthread, 2> updaters;
  const int status = run_and_wait(command, [&] {
    if (node.has_sysfs) updaters = keep_up_to_date(tree, folder.path());
  });
  write_truth(truth_document(shared.snapshot()));
  return status;
}

}  // namespace

int host_command(const Node& node, const std::vector<std::string>& command, const std::string& truth_path) {
  const int status = run_on_node(node, command, truth_path);
  if (!WIFSIGNALED(status)) return WEXITSTATUS(status);
  prctl(PR_SET_DUMPABLE, 0);
  signal(WTERMSIG(status), SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  raise(WTERMSIG(status));
  return 128 + WTERMSIG(status);
}

}  // namespace sim
