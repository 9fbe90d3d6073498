#include "launch/markers/terminal_mirror.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "launch/markers/relay.hpp"

namespace wattlap {

TerminalMirror::TerminalMirror(int real, int stand_in)
    : real_(real), stand_in_(stand_in), opens_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  tcgetattr(stand_in_, &modes_);
  if (std::array<char, 64> name{}; ptsname_r(stand_in_, name.data(), name.size()) == 0)
    inotify_add_watch(opens_.get(), name.data(), IN_OPEN | IN_CLOSE_WRITE);
}

void TerminalMirror::sync() {
  copy_window_size(real_, stand_in_);
  termios wanted{};
  termios real{};
  if (tcgetattr(stand_in_, &wanted) != 0 || tcgetattr(real_, &real) != 0) return;
  if (wanted.c_lflag == modes_.c_lflag && wanted.c_iflag == modes_.c_iflag) return;
  modes_ = wanted;
  real.c_lflag = wanted.c_lflag;
  real.c_iflag = wanted.c_iflag;
  std::copy(std::begin(wanted.c_cc), std::end(wanted.c_cc), std::begin(real.c_cc));
  tcsetattr(real_, TCSANOW, &real);
  // Most programs read keys from their stdin, which is the real terminal. A pager opens its stderr's terminal
  // by name to read them. An open that only wrote, as `> /dev/stderr` does, has closed again.
  bool is_open = false;
  for (inotify_event event{}; read(opens_.get(), &event, sizeof event) > 0;)
    is_open = (event.mask & IN_OPEN) != 0;
  takes_keys_ = (is_open || takes_keys_) && (wanted.c_lflag & ICANON) == 0;
}

void TerminalMirror::pass_keys() {
  std::array<char, 256> keys{};
  const ssize_t count = read(real_, keys.data(), keys.size());
  takes_keys_ = count > 0 && write(stand_in_, keys.data(), static_cast<std::size_t>(count)) == count;
}

}  // namespace wattlap
