#include <fmt/core.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "diag/load/loads.hpp"

namespace wattlap::load {

void supervise(char** command) {
  // The kernel tells only us of wattlap's death. We lead a session, so our group is just the command's.
  if (getsid(0) == getpid()) {
    signal(SIGHUP, [](int /*number*/) { kill(0, SIGKILL); });
    prctl(PR_SET_PDEATHSIG, SIGHUP);
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  const int code = posix_spawnp(&child, command[0], &actions, nullptr, command, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) throw Unable(fmt::format("'{}' could not be started: {}", command[0], std::strerror(code)));
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) != child)
    throw Unable("the command's exit status was lost");
  say_figure("exit_code", WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

}  // namespace wattlap::load
