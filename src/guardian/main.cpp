// wattlap-guardian: holds settings on cards for as long as its standard input stays open.

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/log.hpp"
#include "base/unix_socket.hpp"
#include "guardian/link.hpp"
#include "guardian/service.hpp"

namespace wattlap {
namespace {

/// The kernel vouches for who made the socket, so a caller that can edit sudo's environment gains nothing.
bool caller_is_our_own_user() {
  const char* sudo_user = getenv("SUDO_UID");
  return (sudo_user == nullptr || *sudo_user == 0) && getuid() == geteuid() &&
         peer_user(Descriptor(dup(STDIN_FILENO))) == geteuid();
}

void drop_what_the_caller_gave() {
  clearenv();
  setenv("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", 1);
  if (chdir("/") != 0) _exit(2);
}

/// Out of the owner's group, so that a signal to all of that leaves us to put the cards back.
void leave_owners_session() {
  if (getsid(0) == getpid()) return;
  // sudo stays in that group, and would pass its signals on. Where it relays our streams it must stay.
  const bool relayed = !peer_user(Descriptor(dup(STDIN_FILENO)));
  if (!relayed && fork() > 0) _exit(0);
  setsid();
}

Descriptor signals_to_stop() {
  for (const int number : {SIGHUP, SIGPIPE, SIGTSTP, SIGTTOU, SIGUSR1, SIGUSR2, SIGALRM, SIGXFSZ})
    signal(number, SIG_IGN);
  signal(SIGCHLD, SIG_DFL);
  sigset_t set;
  sigemptyset(&set);
  for (const int number : {SIGTERM, SIGINT, SIGQUIT, SIGXCPU}) sigaddset(&set, number);
  sigprocmask(SIG_BLOCK, &set, nullptr);
  return Descriptor(signalfd(-1, &set, SFD_CLOEXEC));
}

void say(std::string_view line) {
  // An owner that is gone shows at the next read.
  const auto ignored = write_all(STDOUT_FILENO, std::string(line) + '\n');
}

void serve(GuardianService& service, const Descriptor& signals) {
  std::string received;
  while (received.size() <= LineSocket::kLongestLine) {
    std::array<pollfd, 2> watched{{{STDIN_FILENO, POLLIN, 0}, {signals.get(), POLLIN, 0}}};
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    // When a scheduler ends a job, SIGKILL follows, and would find us too.
    if (watched[1].revents != 0) return;
    std::array<char, 4096> chunk;
    const ssize_t count = read(STDIN_FILENO, chunk.data(), chunk.size());
    if (count <= 0) return;
    received.append(chunk.data(), static_cast<std::size_t>(count));
    for (std::size_t end = 0; (end = received.find('\n')) != std::string::npos; received.erase(0, end + 1))
      say(service.answer(std::string_view(received).substr(0, end)));
  }
}

}  // namespace
}  // namespace wattlap

int main(int argc, char** /*argv*/) {
  using namespace wattlap;
  reserve_standard_descriptors();
  if (argc > 1 || isatty(STDIN_FILENO) == 1) {
    log::error(
        "wattlap-guardian takes no arguments, and is started by wattlap itself; see 'wattlap restore "
        "--help'");
    return 2;
  }
  const bool trusted = caller_is_our_own_user();
  if (!trusted) drop_what_the_caller_gave();
  umask(022);
  const Descriptor signals = signals_to_stop();
  leave_owners_session();

  GuardianService service(trusted);
  say(kGuardianGreeting);
  serve(service, signals);
  const Result<void> restored = service.let_go();
  if (restored) say(kGuardianFarewell);
  if (!restored) log::error(restored.error().message);
  return restored ? 0 : 1;
}
