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

#include "shared_node.hpp"
#include "sysfs_tree.hpp"
#include "truth.hpp"

namespace sim {
namespace {

namespace fs = std::filesystem;

class TemporaryFolder {
 public:
  TemporaryFolder() : path_(fs::absolute(fs::temp_directory_path()) / "wattlap-sim-XXXXXX") {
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
  write_kfd_topology(folder + "/sys", node);
  const char* path = std::getenv("PATH");
  setenv(
      "PATH",
      fmt::format("{}/bin:{}:{}", folder, path ? path : "/usr/bin:/bin", self.parent_path().string()).c_str(),
      1);
  setenv("WATTLAP_SYSFS_ROOT", (folder + "/sys").c_str(), 1);
  setenv(kNodeVariable, folder.c_str(), 1);
  unsetenv("WATTLAP_AMD_SMI");
}

/// Returns the command's wait status.
int run_and_wait(std::vector<std::string> command) {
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
  node.origin_ns = monotonic_ns();
  SharedNode::create(folder.path(), node);
  SharedNode shared(folder.path());
  const int status = run_and_wait(command);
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
