#include "cli/screen.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/environment.hpp"

namespace wattlap::cli {

Screen::Screen() : is_live_(isatty(STDOUT_FILENO) != 0 && variable("TERM") != "dumb") {}

Screen::Size Screen::size() const {
  winsize size{};
  if (!is_live_ || ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return {100, 9999};
  return {size.ws_col, size.ws_row};
}

std::string Screen::text_for(const std::vector<std::string>& lines) {
  std::string text = is_live_ && lines_drawn_ > 0 ? fmt::format("\r\033[{}A", lines_drawn_) : "";
  for (const std::string& line : lines) text += line + (is_live_ ? "\033[K\n" : "\n");
  lines_drawn_ = lines.size();
  return is_live_ ? text + "\033[J" : text;
}

}  // namespace wattlap::cli
